// Encodes a job's image files as a video, through ffmpeg. The images are decoded here and piped as
// raw pixels, so their colors depend neither on their format nor on ffmpeg's defaults.
#pragma once

#include <cstdint>
#include <filesystem>
#include <map>
#include <optional>
#include <string>
#include <utility>

#include "common/base/status.h"
#include "coordinator/job/interval_set.h"
#include "proto/job.pb.h"

namespace tessera::output {

// Returns whether `path` ends with .mp4 or .webm, ignoring case.
bool HasVideoExtension(const std::filesystem::path& path);

// Collects the images of a video while they are rendered, and reports each problem as soon as it
// can be known, so that no render time is spent on a video that cannot be encoded.
class VideoBuilder {
 public:
  // `path` must satisfy HasVideoExtension, and `job_options` must outlive the builder.
  VideoBuilder(std::filesystem::path path, const proto::JobOptions& job_options)
      : path_(std::move(path)), job_options_(job_options) {}

  // Encodes one small frame and discards it, to check ffmpeg, the frame rate and the directory.
  absl::Status CheckEncoder() const;
  // Call it before `image` is rendered. The same image may be added again.
  absl::Status AddImage(const proto::ImageBegin& image, const std::filesystem::path& image_path);
  bool HasFrame(uint32_t frame_index) const { return frame_indices_.Contains(frame_index); }
  // Encodes the images in the order of their frames and `render` calls. Fails if a file is corrupt
  // or has been replaced by another image.
  absl::Status WriteVideo();

 private:
  struct SourceImage {
    std::pair<uint32_t, uint32_t> frame_and_call_index;
    std::string digest;
  };

  // The first size is checked against the codec's limits, and later ones against the first.
  absl::Status CheckImageSize(const std::filesystem::path& image_path, int64_t width,
                              int64_t height);

  const std::filesystem::path path_;
  const proto::JobOptions& job_options_;
  std::map<std::string, SourceImage> images_by_path_;
  job::IntervalSet frame_indices_;
  std::optional<std::pair<int64_t, int64_t>> frame_size_;
};

}  // namespace tessera::output
