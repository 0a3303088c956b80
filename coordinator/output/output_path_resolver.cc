#include "coordinator/output/output_path_resolver.h"

#include <fstream>
#include <optional>
#include <system_error>
#include <utility>

#include "common/image/codec/image_validation.h"
#include "common/image/format.h"
#include "common/system/file_io.h"

namespace tessera::output {
namespace {

namespace fs = std::filesystem;

// A crash can leave a file empty or filled with zeros.
bool ContainsOnlyZeros(const fs::path& path) {
  std::ifstream file(path, std::ios::binary);
  while (file.get() == 0) {
  }
  return file.eof();
}

// `is_named_by_user` means that -o is exactly this name, with nothing expanded or inserted.
absl::Status CheckReplaceable(const fs::path& path, bool is_named_by_user) {
  const fs::path resolved = ResolveParentComponents(path);
  std::error_code error;
  if (!fs::exists(fs::symlink_status(resolved, error))) return absl::OkStatus();
  if (fs::is_regular_file(resolved, error)) {
    if (is_named_by_user || !image::ReadImageDigest(resolved).empty() ||
        ContainsOnlyZeros(resolved)) {
      return absl::OkStatus();
    }
    return AlreadyExistsError(
        "{} exists and Tessera did not write it, so it is not replaced; move it, or choose "
        "the output with -o or --out-dir",
        path.string());
  }
  if (is_named_by_user && !fs::exists(resolved, error)) return absl::OkStatus();  // dangling link
  // Renaming would replace a device such as /dev/null, and not write to it.
  return FailedPreconditionError("{} is not a regular file; choose another name with -o",
                                 path.string());
}

}  // namespace

OutputPathResolver::OutputPathResolver(fs::path output_directory,
                                       const proto::JobOptions& job_options,
                                       const job::FrameList& frames, PatternOrigin origin)
    : output_directory_(std::move(output_directory)),
      job_options_(job_options),
      frames_(frames),
      pattern_origin_(origin),
      pattern_(FilenamePattern::Parse(job_options.output_pattern())) {
  if (!job_options.frames().empty()) pattern_ = pattern_.WithNumberPlaceholder();
}

absl::Status OutputPathResolver::CheckPattern() const {
  const std::string& pattern = job_options_.output_pattern();
  if (pattern.empty()) return absl::OkStatus();
  if (std::error_code error; fs::is_directory(output_directory_ / pattern, error)) {
    return InvalidArgumentError(
        "-o must name a file, but {} is a directory; use --out-dir for a directory",
        (output_directory_ / pattern).string());
  }
  const proto::ImageFormat format = job_options_.settings().format();
  return format == proto::FORMAT_UNSPECIFIED ? absl::OkStatus()
                                             : CheckExtensionMatchesFormat(pattern, format);
}

absl::Status OutputPathResolver::CheckFrameIndex(uint32_t frame_index) const {
  if (frame_index < frames_.size()) return absl::OkStatus();
  return InternalError("the job has no such frame: index {}, frame count {}", frame_index,
                       frames_.size());
}

absl::StatusOr<fs::path> OutputPathResolver::ResolvePath(const proto::ImageBegin& image,
                                                         const InputFiles& input_files) {
  RETURN_IF_ERROR(CheckFrameIndex(image.frame_index()));
  const bool is_numbered_by_call = job_options_.frames().empty();
  const std::string& name = image.file_name();
  const bool has_pattern = !job_options_.output_pattern().empty();
  ASSIGN_OR_RETURN(fs::path path, has_pattern ? ResolvePattern(image) : ResolveSceneName(image));
  const proto::ImageFormat format = job_options_.settings().format() == proto::FORMAT_UNSPECIFIED
                                        ? image::DetectFormatFromName(name).value_or(proto::PPM)
                                        : job_options_.settings().format();
  RETURN_IF_ERROR(CheckExtensionMatchesFormat(path, format));
  RETURN_IF_ERROR(input_files.CheckNotInput(path));
  RETURN_IF_ERROR(CheckReplaceable(path, has_pattern &&
                                             pattern_origin_ == PatternOrigin::kCommandLine &&
                                             !pattern_.has_stem() && !pattern_.has_number()));
  if (is_numbered_by_call && pattern_.has_number()) return path;

  // A scene may overwrite an image by reusing its name, but an option must not map two names to one
  // path.
  const std::string normalized_name = fs::path(name).lexically_normal();
  auto& names = names_by_path_[image.frame_index()];
  const std::string& first_name =
      names.try_emplace(path.lexically_normal().string(), normalized_name).first->second;
  if (first_name == normalized_name) return path;
  return InvalidArgumentError(R"("{}" and "{}" would both be written to {}; {})", first_name, name,
                              path.string(),
                              !has_pattern || pattern_.has_stem()
                                  ? "give them different stems"
                                  : fmt::format("put {{name}} in -o, as in -o '{{name}}{}.png'",
                                                is_numbered_by_call ? "" : ".####"));
}

absl::StatusOr<fs::path> OutputPathResolver::ConfineToOutputDirectory(
    const std::string& name) const {
  RETURN_IF_ERROR(CheckRelativeName(name));
  fs::path path = output_directory_ / name;
  if (!sys::IsInDirectory(path, output_directory_)) {
    return PermissionDeniedError(
        "\"{}\" leads out of the output directory through a symbolic link; -o overrides this",
        name);
  }
  return path;
}

// Returns the frame number or, without --frames, the index of the `render` call.
int64_t OutputPathResolver::GetSequenceNumber(const proto::ImageBegin& image) const {
  return job_options_.frames().empty() ? image.call_index() : frames_[image.frame_index()];
}

std::string OutputPathResolver::GetFileName(const proto::ImageBegin& image) const {
  const std::string& name = image.file_name();
  const int64_t number = GetSequenceNumber(image);
  if (!job_options_.output_pattern().empty()) return pattern_.Expand(fs::path(name).stem(), number);
  const proto::ImageFormat format = job_options_.settings().format();
  const std::string converted_name =
      format == proto::FORMAT_UNSPECIFIED ? name : ReplaceImageExtension(name, format);
  return job_options_.frames().empty() ? converted_name
                                       : FilenamePattern::FromLiteral(converted_name)
                                             .WithNumberPlaceholder()
                                             .Expand("", number);
}

absl::StatusOr<fs::path> OutputPathResolver::ResolveSceneName(
    const proto::ImageBegin& image) const {
  RETURN_IF_ERROR(CheckRelativeName(image.file_name()));
  return ConfineToOutputDirectory(GetFileName(image));
}

absl::StatusOr<fs::path> OutputPathResolver::ResolvePattern(const proto::ImageBegin& image) {
  const std::string& name = image.file_name();
  const std::string stem = fs::path(name).stem();
  if (pattern_.has_stem() && !CheckRelativeName(stem).ok()) {
    return InvalidArgumentError("\"{}\" has no valid stem for {{name}}", name);
  }
  const std::string expanded = GetFileName(image);
  RETURN_IF_ERROR(CheckFrameCollisions(stem, GetSequenceNumber(image), expanded));
  if (pattern_origin_ == PatternOrigin::kCoordinator) return ConfineToOutputDirectory(expanded);
  return output_directory_ / expanded;
}

// With {name}#, "cam" in frame 12 and "cam1" in frame 2 have the same path. Computing such
// collisions takes less memory than storing every path.
absl::Status OutputPathResolver::CheckFrameCollisions(const std::string& stem, int64_t number,
                                                      const std::string& expanded) {
  if (!pattern_.has_stem() || !pattern_.has_number()) return absl::OkStatus();
  stems_.insert(stem);
  for (const std::string& other_stem : pattern_.ListCandidateStems(expanded)) {
    if (other_stem == stem || !stems_.contains(other_stem)) continue;
    const std::optional<int64_t> other_number = pattern_.MatchNumber(other_stem, expanded);
    if (!other_number || (!job_options_.frames().empty() && !frames_.Contains(*other_number))) {
      continue;
    }
    return InvalidArgumentError(
        R"({} could be number {} of "{}" or number {} of "{}"; write -o '{{name}}.####.png')",
        expanded, number, stem, *other_number, other_stem);
  }
  return absl::OkStatus();
}

}  // namespace tessera::output
