// Resolves the local path of each output image. Scenes, and the names that a coordinator sends, are
// untrusted, so a name must not escape the output directory or replace one of the user's files.
#pragma once

#include <absl/container/flat_hash_map.h>

#include <cstdint>
#include <filesystem>
#include <map>
#include <set>
#include <string>

#include "common/base/status.h"
#include "coordinator/job/frame_list.h"
#include "coordinator/output/filename_pattern.h"
#include "coordinator/output/input_files.h"
#include "proto/job.pb.h"

namespace tessera::output {

class OutputPathResolver {
 public:
  // A pattern from the command line may name any path. One from a coordinator is confined to the
  // output directory.
  enum class PatternOrigin : uint8_t { kCommandLine, kCoordinator };

  // `job_options` and `frames` must outlive the resolver.
  OutputPathResolver(std::filesystem::path output_directory, const proto::JobOptions& job_options,
                     const job::FrameList& frames, PatternOrigin origin);

  // Reports the errors in the job's pattern that can be known before any image begins.
  absl::Status CheckPattern() const;
  // Fails if `frame_index`, which comes from the coordinator, is out of range.
  absl::Status CheckFrameIndex(uint32_t frame_index) const;
  // Fails if the path has another format's extension, is that of another image of the job, or would
  // replace one of `input_files` or a file that Tessera did not write.
  absl::StatusOr<std::filesystem::path> ResolvePath(const proto::ImageBegin& image,
                                                    const InputFiles& input_files);
  // Returns the path of `image` relative to the output directory, without validating it.
  std::string GetFileName(const proto::ImageBegin& image) const;
  // Releases the state of a frame that has ended.
  void EndFrame(uint32_t frame_index) { names_by_path_.erase(frame_index); }

 private:
  absl::StatusOr<std::filesystem::path> ConfineToOutputDirectory(const std::string& name) const;
  int64_t GetSequenceNumber(const proto::ImageBegin& image) const;
  absl::StatusOr<std::filesystem::path> ResolveSceneName(const proto::ImageBegin& image) const;
  absl::StatusOr<std::filesystem::path> ResolvePattern(const proto::ImageBegin& image);
  absl::Status CheckFrameCollisions(const std::string& stem, int64_t number,
                                    const std::string& expanded);

  const std::filesystem::path output_directory_;
  const proto::JobOptions& job_options_;
  const job::FrameList& frames_;
  const PatternOrigin pattern_origin_;
  FilenamePattern pattern_;
  // For each active frame index, maps each output path to the file name that the scene passed.
  std::map<uint32_t, absl::flat_hash_map<std::string, std::string>> names_by_path_;
  // The stems seen so far. GML cannot construct strings, so the source bounds their count.
  std::set<std::string> stems_;
};

}  // namespace tessera::output
