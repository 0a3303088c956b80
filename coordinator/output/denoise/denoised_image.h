// Makes the user's file from the EXR that a job with --denoise renders.
#pragma once

#include <filesystem>

#include "common/system/atomic_file.h"
#include "coordinator/output/denoise/denoiser.h"
#include "proto/job.pb.h"

namespace tessera::output {

// Denoises `image`, whose rendered file is at `noisy_path`, and writes it to the empty `file` with
// the format and display transform of its job. The file has the digest of `image`.
absl::Status WriteDenoisedImage(const proto::ImageBegin& image,
                                const std::filesystem::path& noisy_path, Denoiser& denoiser,
                                sys::AtomicFile& file);

}  // namespace tessera::output
