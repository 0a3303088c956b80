#include "coordinator/output/denoise/denoiser.h"

#include <dlfcn.h>

#include <cstddef>
#include <string>
#include <utility>

#include "common/system/environment.h"

namespace tessera::output {
namespace {

// OIDN_DEVICE_TYPE_CPU and OIDN_FORMAT_FLOAT3.
constexpr int kCpuDeviceType = 1;
constexpr int kFloat3Format = 3;

absl::Status MakeLoadError() {
  // NOLINTNEXTLINE(concurrency-mt-unsafe): glibc keeps the message for each thread.
  const char* const cause = dlerror();
  return FailedPreconditionError(
      "--denoise needs Open Image Denoise 2; install it, and add its directory to LD_LIBRARY_PATH "
      "or set TESSERA_DENOISER to the library's path ({})",
      cause);
}

template <typename Function>
absl::Status LoadFunction(void* handle, const char* name, Function*& function) {
  function = reinterpret_cast<Function*>(dlsym(handle, name));
  return function == nullptr ? MakeLoadError() : absl::OkStatus();
}

}  // namespace

// The part of the C interface that is used. Its handles are opaque, and its enumerations are ints.
struct Denoiser::Library {
  void* (*new_device)(int type);
  void (*commit_device)(void* device);
  int (*get_device_error)(void* device, const char** message);
  void (*release_device)(void* device);
  void* (*new_filter)(void* device, const char* type);
  void (*set_filter_image)(void* filter, const char* name, const void* pixels, int format,
                           size_t width, size_t height, size_t offset_bytes,
                           size_t pixel_stride_bytes, size_t row_stride_bytes);
  void (*set_filter_bool)(void* filter, const char* name, bool value);
  void (*commit_filter)(void* filter);
  void (*execute_filter)(void* filter);
  void (*release_filter)(void* filter);
};

absl::StatusOr<std::unique_ptr<Denoiser>> Denoiser::Create() {
  std::string path = sys::GetEnvironmentVariable("TESSERA_DENOISER");
  if (path.empty()) path = "libOpenImageDenoise.so.2";
  // It is never unloaded, since its threads outlive the device.
  void* const handle = dlopen(path.c_str(), RTLD_NOW | RTLD_LOCAL);
  if (handle == nullptr) return MakeLoadError();
  auto library = std::make_unique<Library>();
  RETURN_IF_ERROR(LoadFunction(handle, "oidnNewDevice", library->new_device));
  RETURN_IF_ERROR(LoadFunction(handle, "oidnCommitDevice", library->commit_device));
  RETURN_IF_ERROR(LoadFunction(handle, "oidnGetDeviceError", library->get_device_error));
  RETURN_IF_ERROR(LoadFunction(handle, "oidnReleaseDevice", library->release_device));
  RETURN_IF_ERROR(LoadFunction(handle, "oidnNewFilter", library->new_filter));
  RETURN_IF_ERROR(LoadFunction(handle, "oidnSetSharedFilterImage", library->set_filter_image));
  RETURN_IF_ERROR(LoadFunction(handle, "oidnSetFilterBool", library->set_filter_bool));
  RETURN_IF_ERROR(LoadFunction(handle, "oidnCommitFilter", library->commit_filter));
  RETURN_IF_ERROR(LoadFunction(handle, "oidnExecuteFilter", library->execute_filter));
  RETURN_IF_ERROR(LoadFunction(handle, "oidnReleaseFilter", library->release_filter));

  std::unique_ptr<Denoiser> denoiser(new Denoiser(std::move(library)));
  if (denoiser->device_ != nullptr) denoiser->library_->commit_device(denoiser->device_);
  RETURN_IF_ERROR(denoiser->TakeError());
  return denoiser;
}

Denoiser::Denoiser(std::unique_ptr<const Library> library)
    : library_(std::move(library)), device_(library_->new_device(kCpuDeviceType)) {}

Denoiser::~Denoiser() {
  if (device_ != nullptr) library_->release_device(device_);
}

absl::Status Denoiser::DenoiseColor(int width, int height, std::span<float> color,
                                    std::span<const float> albedo, std::span<const float> normal) {
  void* const filter = library_->new_filter(device_, "RT");
  if (filter == nullptr) return TakeError();
  const auto set_image = [&](const char* name, std::span<const float> pixels) {
    library_->set_filter_image(filter, name, pixels.data(), kFloat3Format, width, height, 0, 0, 0);
  };
  set_image("color", color);
  set_image("albedo", albedo);
  set_image("normal", normal);
  set_image("output", color);
  library_->set_filter_bool(filter, "hdr", true);
  library_->commit_filter(filter);
  library_->execute_filter(filter);
  library_->release_filter(filter);
  return TakeError();
}

// Returns and clears the library's first error. A null device has the error of its creation.
absl::Status Denoiser::TakeError() {
  const char* message = nullptr;
  if (library_->get_device_error(device_, &message) == 0) return absl::OkStatus();
  return FailedPreconditionError("Open Image Denoise failed: {}",
                                 message == nullptr ? "unknown error" : message);
}

}  // namespace tessera::output
