// An image that a scene reads, with its gamma. It is immutable, so any thread may use it.
#pragma once

#include <cstddef>
#include <cstdint>
#include <memory>
#include <mutex>
#include <string>
#include <vector>

#include "common/image/bitmap.h"
#include "common/image/texture_view.h"
#include "proto/render_settings.pb.h"

namespace tessera::image {

// Gamma is applied at lookup, so the variants of one file for several gammas share one bitmap.
struct Texture : std::enable_shared_from_this<Texture> {
  // `source.file_contents()` has the bytes of a file. See ReadCompactBitmap for the formats and
  // for `max_bytes`.
  static absl::StatusOr<std::shared_ptr<const Texture>> Decode(proto::TextureSource source,
                                                               size_t max_bytes = SIZE_MAX);

  // Returns the TextureSource for a worker, which decodes to the same samples on any CPU.
  std::string Serialize() const;
  // Inverts Serialize, on a worker. To save memory the result does not keep the file contents, so
  // it must not be serialized again.
  static absl::StatusOr<std::shared_ptr<const Texture>> Deserialize(const std::string& bytes,
                                                                    std::string digest);

  // Returns this texture if `gamma` decodes it in the same way, and otherwise a cached variant.
  // `gamma` must pass ValidateGamma.
  std::shared_ptr<const Texture> GetVariant(const proto::Gamma& gamma) const;

  // Returns the size of the bitmap and of the file, which all variants share.
  size_t GetMemoryBytes() const;

  // Returns the greatest linear value of any color sample.
  float GetMaxLinearSample() const;

  // The samples as the file stores them.
  const Bitmap& bitmap;
  // The storage of the table in `view`. Null if `view` has none.
  const std::shared_ptr<const std::vector<float>> gamma_table;
  const TextureView view;
  // Identifies the samples and the gamma. Scenes and workers refer to the texture by it.
  const std::string digest;

 private:
  struct Contents;

  Texture(std::shared_ptr<const Contents> contents, const proto::Gamma& gamma,
          std::string texture_digest);

  const std::shared_ptr<const Contents> contents_;
  const proto::Gamma gamma_;
  mutable std::mutex mutex_;
  mutable std::vector<std::shared_ptr<const Texture>> variants_;
};

}  // namespace tessera::image
