#include "coordinator/client/output_writer.h"

#include <utility>

#include "common/image/codec/image_validation.h"
#include "coordinator/output/denoise/denoised_image.h"

namespace tessera::client {

namespace fs = std::filesystem;

OutputWriter::OutputWriter(const OutputOptions& options, const proto::JobOptions& job_options,
                           const job::FrameList& frames,
                           output::OutputPathResolver::PatternOrigin origin,
                           ConsoleReporter& reporter)
    : options_(options),
      frames_(frames),
      reporter_(reporter),
      path_resolver_(options.output_directory, job_options, frames, origin),
      file_sink_(*this),
      needs_denoiser_(job_options.settings().denoise()),
      can_reuse_files_(options.resume) {
  if (!options.video_path.empty()) video_builder_.emplace(options.video_path, job_options);
}

absl::Status OutputWriter::CheckOptions() {
  RETURN_IF_ERROR(path_resolver_.CheckPattern());
  if (needs_denoiser_) {
    ASSIGN_OR_RETURN(denoiser_, output::Denoiser::Create());
  }
  return video_builder_ ? video_builder_->CheckEncoder() : absl::OkStatus();
}

absl::Status OutputWriter::SetInputFiles(output::InputFiles input_files) {
  input_files_ = std::move(input_files);
  return video_builder_ ? input_files_.CheckNotInput(options_.video_path) : absl::OkStatus();
}

void OutputWriter::HandleDisconnection() {
  file_sink_.DiscardPendingFiles();
  can_reuse_files_ = true;
}

absl::Status OutputWriter::ReportConflicts() {
  if (!conflict_detector_ || conflict_detector_->conflicting_paths().empty()) {
    return absl::OkStatus();
  }
  const std::set<std::string>& paths = conflict_detector_->conflicting_paths();
  for (const std::string& path : paths) reporter_.ReportConflict(path);
  return AlreadyExistsError("kept {} newer image{}{}; use --overwrite, or another --out-dir",
                            paths.size(), paths.size() == 1 ? "" : "s",
                            video_builder_ ? " and made no video" : "");
}

absl::Status OutputWriter::WriteVideo() {
  if (!video_builder_) return absl::OkStatus();
  RETURN_IF_ERROR(video_builder_->WriteVideo());
  reporter_.PrintOutputPath(options_.video_path);
  return absl::OkStatus();
}

absl::StatusOr<fs::path> OutputWriter::ResolveOutputPath(const proto::ImageBegin& image) {
  ASSIGN_OR_RETURN(fs::path path, path_resolver_.ResolvePath(image, input_files_));
  if (options_.resume && cleaned_directories_.insert(path.parent_path()).second) {
    sys::AtomicFile::RemoveStaleTempFiles("." / path.parent_path());
  }
  if (video_builder_) RETURN_IF_ERROR(video_builder_->AddImage(image, path));
  return path;
}

bool OutputWriter::CanReplaceFile(const proto::ImageBegin& image, const fs::path& path) {
  return !conflict_detector_ || options_.overwrite ||
         !conflict_detector_->DetectConflict(image, path);
}

absl::StatusOr<std::unique_ptr<sys::AtomicFile>> OutputWriter::ConvertFile(
    const proto::ImageBegin& image, std::unique_ptr<sys::AtomicFile> file) {
  if (conflict_detector_ && !image::IsCompleteImageFile(file->temp_path(), image.digest())) {
    return DataLossError(
        "the image received for {} is corrupt, so it is not written; run `wait` again",
        file->path().string());
  }
  if (!needs_denoiser_) return file;
  ASSIGN_OR_RETURN(std::unique_ptr<sys::AtomicFile> denoised_file,
                   sys::AtomicFile::Create(file->path()));
  RETURN_IF_ERROR(
      AddContext(output::WriteDenoisedImage(image, file->temp_path(), *denoiser_, *denoised_file),
                 "cannot denoise {}", file->path().string()));
  return denoised_file;
}

absl::Status OutputWriter::PrepareCommit(const proto::ImageBegin& /*image*/,
                                         const sys::AtomicFile& file) {
  if (conflict_detector_) conflict_detector_->SetFileTime(file.temp_path());
  return absl::OkStatus();
}

absl::Status OutputWriter::OnImageComplete(const proto::ImageBegin& image, const fs::path& path,
                                           bool is_reused) {
  if (conflict_detector_) conflict_detector_->RecordImage(image, path);
  reporter_.ReportImage(path, is_reused);
  return absl::OkStatus();
}

absl::Status OutputWriter::OnFrameEnd(const proto::FrameEnd& frame) {
  RETURN_IF_ERROR(path_resolver_.CheckFrameIndex(frame.frame_index()));
  path_resolver_.EndFrame(frame.frame_index());
  if (video_builder_ && job::GetStatus(frame).ok() &&
      !video_builder_->HasFrame(frame.frame_index())) {
    return FailedPreconditionError("frame {} never calls `render`, so --video has no image for it",
                                   frames_[frame.frame_index()]);
  }
  return absl::OkStatus();
}

}  // namespace tessera::client
