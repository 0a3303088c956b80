// Writes the images in a job's events to the user's output directory, and encodes the video.
#pragma once

#include <filesystem>
#include <memory>
#include <optional>
#include <set>
#include <string>

#include "coordinator/client/console_reporter.h"
#include "coordinator/client/output_options.h"
#include "coordinator/job/frame_list.h"
#include "coordinator/output/conflict_detector.h"
#include "coordinator/output/denoise/denoiser.h"
#include "coordinator/output/image_file_sink.h"
#include "coordinator/output/input_files.h"
#include "coordinator/output/output_path_resolver.h"
#include "coordinator/output/video.h"

namespace tessera::client {

class OutputWriter : private output::ImageFileSink::Delegate {
 public:
  // The arguments that are references must outlive the writer.
  OutputWriter(const OutputOptions& options, const proto::JobOptions& job_options,
               const job::FrameList& frames, output::OutputPathResolver::PatternOrigin origin,
               ConsoleReporter& reporter);

  // Checks the filename pattern and the video encoder, and loads the denoiser, so that no render
  // time is wasted on them. Must be called before the first event.
  absl::Status CheckOptions();
  // Sets the files that no output may replace, and fails if the video would replace one. Must be
  // called before the first event.
  absl::Status SetInputFiles(output::InputFiles input_files);
  // For `wait`: verifies each fetched image, sets its modification time to `time`, and detects
  // conflicts with newer images.
  void SetSubmissionTime(output::SubmissionTime time) { conflict_detector_.emplace(time); }

  // Returns kSkip for an image that need not be sent, and kStop once status() is an error and no
  // file is pending.
  job::EventAction HandleEvent(const proto::JobEvent& event) {
    return file_sink_.HandleEvent(event);
  }
  // Discards the incomplete files. The frames that had not ended are sent again after a
  // reconnection, so their complete files become reusable.
  void HandleDisconnection();

  // Reports each conflicting path, and returns an error if there is any.
  absl::Status ReportConflicts();
  // Does nothing unless a video is requested.
  absl::Status WriteVideo();

  bool CanReuseExistingFiles() const override { return can_reuse_files_; }
  const absl::Status& status() const { return file_sink_.status(); }

 private:
  absl::StatusOr<std::filesystem::path> ResolveOutputPath(const proto::ImageBegin& image) override;
  bool CanReplaceFile(const proto::ImageBegin& image, const std::filesystem::path& path) override;
  absl::StatusOr<std::unique_ptr<sys::AtomicFile>> ConvertFile(
      const proto::ImageBegin& image, std::unique_ptr<sys::AtomicFile> file) override;
  absl::Status PrepareCommit(const proto::ImageBegin& image, const sys::AtomicFile& file) override;
  absl::Status OnImageComplete(const proto::ImageBegin& image, const std::filesystem::path& path,
                               bool is_reused) override;
  absl::Status OnFrameEnd(const proto::FrameEnd& frame) override;

  const OutputOptions& options_;
  const job::FrameList& frames_;
  ConsoleReporter& reporter_;
  output::OutputPathResolver path_resolver_;
  output::ImageFileSink file_sink_;
  output::InputFiles input_files_;
  std::optional<output::ConflictDetector> conflict_detector_;
  std::optional<output::VideoBuilder> video_builder_;
  const bool needs_denoiser_;
  std::unique_ptr<output::Denoiser> denoiser_;
  bool can_reuse_files_;
  // The directories whose stale temporary files have been removed.
  std::set<std::string> cleaned_directories_;
};

}  // namespace tessera::client
