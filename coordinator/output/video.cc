#include "coordinator/output/video.h"

#include <absl/strings/ascii.h>
#include <absl/strings/str_split.h>
#include <sys/wait.h>

#include <algorithm>
#include <csignal>
#include <cstdio>
#include <memory>
#include <system_error>
#include <vector>

#include "common/image/bitmap.h"
#include "common/image/codec/image_validation.h"
#include "common/image/display_transform.h"
#include "common/system/atomic_file.h"
#include "common/system/file_io.h"
#include "common/system/subprocess.h"
#include "coordinator/job/frame_list.h"

namespace tessera::output {
namespace {

namespace fs = std::filesystem;

// The 4:2:0 format that players support needs even dimensions. The color matrix is both applied
// and declared. ffmpeg 7 ignores the color options and takes the tags from the frames, which
// setparams sets.
constexpr const char* kColorArguments =
    "-vf pad=ceil(iw/2)*2:ceil(ih/2)*2,"
    "scale=out_color_matrix=bt709:flags=accurate_rnd+full_chroma_inp,format=yuv420p,"
    "setparams=colorspace=bt709:color_primaries=bt709:color_trc=iec61966-2-1:range=tv "
    "-colorspace bt709 -color_primaries bt709 -color_trc iec61966-2-1 -color_range tv";

// Returns null if the extension is not that of a supported video format.
const char* GetCodecArguments(const fs::path& path) {
  const std::string extension = absl::AsciiStrToLower(path.extension().string());
  if (extension == ".mp4") return "-c:v libx264 -crf 16 -movflags +faststart -f mp4";
  if (extension == ".webm") return "-c:v libvpx-vp9 -crf 20 -b:v 0 -row-mt 1 -cpu-used 4 -f webm";
  return nullptr;
}

// The limit of both x264 and libvpx, as distributions build them.
constexpr int64_t kMaxSidePixels = 16'384;

// Includes ffmpeg's own limit on the area (av_image_check_size), which applies after padding.
bool ExceedsFrameSizeLimit(int64_t width, int64_t height) {
  constexpr int64_t kMarginPixels = 128;
  return std::max(width, height) > kMaxSidePixels ||
         (width + width % 2 + kMarginPixels) * (height + height % 2 + kMarginPixels) >= 1 << 28;
}

struct Rgb8Frame {
  int width;
  int height;
  std::string rgb;
};

// Returns the pixels that an 8-bit file of the same job would have.
absl::StatusOr<Rgb8Frame> ReadFrame(const fs::path& path, const std::string& expected_digest,
                                    const proto::RenderSettings& job_settings) {
  ASSIGN_OR_RETURN(const std::string file, sys::ReadFile(path, size_t{1} << 32));
  // Checked after reading, so that a replacement between the two steps cannot reach the video.
  const image::ImageFileInfo info = image::InspectImageFile(path);
  if (info.digest != expected_digest || !info.is_intact) {
    return DataLossError(
        "{} {}, so --video cannot use it; run the command again", path.string(),
        info.digest == expected_digest ? "is corrupt" : "has been replaced by another file");
  }
  absl::StatusOr<image::Bitmap> bitmap = image::ReadBitmap(file);
  RETURN_IF_ERROR(AddContext(bitmap.status(), "cannot read {}", path.string()));
  if (!bitmap->is_linear) {
    // A transparent PNG is shown over black. An EXR is premultiplied already.
    for (size_t i = 0; i < 3 * bitmap->alpha.size(); ++i) bitmap->rgb[i] *= bitmap->alpha[i / 3];
  }
  const image::DisplayTransform transform =
      bitmap->is_linear
          ? image::DisplayTransform::ForExr(job_settings, image::IsPathTracedExr(path))
          : image::DisplayTransform();
  const image::Rect rect = {static_cast<int>(job_settings.region().x()),
                            static_cast<int>(job_settings.region().y()), bitmap->width,
                            bitmap->height};
  return Rgb8Frame{bitmap->width, bitmap->height,
                   image::QuantizePixels(transform, rect, bitmap->rgb)};
}

// An ffmpeg process. It writes to the descriptor of an AtomicFile and is not given the path, so it
// cannot leave a file behind.
class FfmpegEncoder {
 public:
  FfmpegEncoder() = default;
  FfmpegEncoder(const FfmpegEncoder&) = delete;
  FfmpegEncoder& operator=(const FfmpegEncoder&) = delete;
  ~FfmpegEncoder() {
    if (input_ == nullptr) return;
    kill(pid_, SIGKILL);
    WaitForExit();
  }

  absl::Status Start(const fs::path& path, const Rgb8Frame& first_frame, double frames_per_second) {
    ASSIGN_OR_RETURN(file_, sys::AtomicFile::Create(path));
    // ffmpeg converts the rate to the nearest fraction, which recovers 30000/1001 exactly.
    const std::string command = fmt::format(
        "ffmpeg -v error -y -f rawvideo -pix_fmt rgb24 -s {}x{} -framerate {} -i pipe: {} {} "
        "file:/proc/self/fd/1",
        first_frame.width, first_frame.height, frames_per_second, kColorArguments,
        GetCodecArguments(path));
    const absl::StatusOr<sys::Subprocess> process =
        sys::SpawnProcess(absl::StrSplit(command, ' '), file_->descriptor());
    if (!process.ok()) {
      return ReplaceMessage(process.status(),
                            "--video needs ffmpeg; " + GetMessage(process.status()));
    }
    pid_ = process->pid;
    input_ = fdopen(process->stdin_fd, "wb");
    return absl::OkStatus();
  }

  // Returns false if ffmpeg has stopped reading, in which case Finish returns the error.
  bool WriteFrame(const Rgb8Frame& frame) {
    return std::fwrite(frame.rgb.data(), frame.rgb.size(), 1, input_) == 1;
  }

  absl::StatusOr<std::unique_ptr<sys::AtomicFile>> Finish() {
    if (WaitForExit() != 0) return AbortedError("ffmpeg could not make {}", file_->path().string());
    return std::move(file_);
  }

 private:
  // Closes the input, and returns the wait status of the process.
  int WaitForExit() {
    std::fclose(std::exchange(input_, nullptr));
    int status = -1;
    waitpid(pid_, &status, 0);
    return status;
  }

  std::unique_ptr<sys::AtomicFile> file_;
  pid_t pid_ = 0;
  std::FILE* input_ = nullptr;
};

}  // namespace

bool HasVideoExtension(const fs::path& path) { return GetCodecArguments(path) != nullptr; }

absl::Status VideoBuilder::CheckEncoder() const {
  if (std::error_code error; fs::exists(path_, error) && !fs::is_regular_file(path_, error)) {
    return FailedPreconditionError("{} is not a regular file", path_.string());
  }
  const Rgb8Frame black_frame = {16, 16, std::string(16 * 16 * 3, '\0')};
  FfmpegEncoder encoder;
  RETURN_IF_ERROR(encoder.Start(path_, black_frame, job::GetFramesPerSecond(job_options_)));
  encoder.WriteFrame(black_frame);
  return encoder.Finish().status();
}

absl::Status VideoBuilder::AddImage(const proto::ImageBegin& image, const fs::path& image_path) {
  // A job that an earlier release stored may lack the size, which WriteVideo then checks.
  if (image.width() > 0) RETURN_IF_ERROR(CheckImageSize(image_path, image.width(), image.height()));
  const SourceImage source = {{image.frame_index(), image.call_index()}, image.digest()};
  SourceImage& recorded =
      images_by_path_.try_emplace(image_path.lexically_normal(), source).first->second;
  if (recorded.frame_and_call_index != source.frame_and_call_index) {
    return InvalidArgumentError("this image would replace an earlier one that the video needs; {}",
                                job_options_.frames().empty()
                                    ? "number them, as in -o 'image.####.png'"
                                    : "give them different names");
  }
  recorded.digest = source.digest;
  frame_indices_.Insert(image.frame_index());
  return absl::OkStatus();
}

absl::Status VideoBuilder::CheckImageSize(const fs::path& image_path, int64_t width,
                                          int64_t height) {
  if (frame_size_) {
    if (*frame_size_ == std::pair(width, height)) return absl::OkStatus();
    return InvalidArgumentError(
        "{} is {}x{}, but the other frames of {} are {}x{}; use --size to make them equal",
        image_path.string(), width, height, path_.string(), frame_size_->first,
        frame_size_->second);
  }
  if (ExceedsFrameSizeLimit(width, height)) {
    return InvalidArgumentError(
        "{} is {}x{}, which exceeds the frame size limit of {}: {} pixels on a side, and "
        "about 260 million in total; use a smaller --size",
        image_path.string(), width, height, path_.string(), kMaxSidePixels);
  }
  frame_size_.emplace(width, height);
  return absl::OkStatus();
}

absl::Status VideoBuilder::WriteVideo() {
  if (images_by_path_.empty()) {
    return FailedPreconditionError("there are no images to encode as {}", path_.string());
  }
  std::vector<std::pair<std::string, SourceImage>> images(images_by_path_.begin(),
                                                          images_by_path_.end());
  std::ranges::sort(images, {},
                    [](const auto& entry) { return entry.second.frame_and_call_index; });
  FfmpegEncoder encoder;
  bool is_started = false;
  for (const auto& [image_path, source] : images) {
    ASSIGN_OR_RETURN(const Rgb8Frame frame,
                     ReadFrame(image_path, source.digest, job_options_.settings()));
    RETURN_IF_ERROR(CheckImageSize(image_path, frame.width, frame.height));
    if (!std::exchange(is_started, true)) {
      RETURN_IF_ERROR(encoder.Start(path_, frame, job::GetFramesPerSecond(job_options_)));
    }
    if (!encoder.WriteFrame(frame)) break;
  }
  ASSIGN_OR_RETURN(const std::unique_ptr<sys::AtomicFile> file, encoder.Finish());
  return file->Commit();
}

}  // namespace tessera::output
