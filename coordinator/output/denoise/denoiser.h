// Intel Open Image Denoise 2. It is large and optional, so it is loaded at run time.
#pragma once

#include <memory>
#include <span>

#include "common/base/status.h"

namespace tessera::output {

class Denoiser {
 public:
  // Loads the library that TESSERA_DENOISER names, or else the one on the loader's path. Returns
  // kFailedPrecondition if it is missing or does not support this processor.
  static absl::StatusOr<std::unique_ptr<Denoiser>> Create();

  Denoiser(const Denoiser&) = delete;
  Denoiser& operator=(const Denoiser&) = delete;
  ~Denoiser();

  // Denoises the linear `color` in place. Each image has three floats for each pixel, in row-major
  // order.
  absl::Status DenoiseColor(int width, int height, std::span<float> color,
                            std::span<const float> albedo, std::span<const float> normal);

 private:
  struct Library;

  explicit Denoiser(std::unique_ptr<const Library> library);
  absl::Status TakeError();

  const std::unique_ptr<const Library> library_;
  void* const device_;
};

}  // namespace tessera::output
