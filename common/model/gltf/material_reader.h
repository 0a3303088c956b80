// Reads glTF materials, with their textures, when a primitive first uses them.
#pragma once

#include <cstddef>
#include <cstdint>
#include <map>
#include <optional>

#include "common/model/gltf/document.h"

namespace tessera::model::gltf {

struct MaterialReference {
  uint32_t index = 0;  // in the ModelBuilder
  bool has_normal_map = false;
  // The n of the TEXCOORD_n that the material reads as uv set 1, or 0 if it reads only set 0.
  size_t second_uv_set = 0;
};

class MaterialReader {
 public:
  explicit MaterialReader(Document& document) : document_(document) {}

  // `index` is the "material" of a primitive. If it is absent, the result is glTF's default.
  absl::StatusOr<MaterialReference> ReadMaterial(const JsonValue& index);

 private:
  // Returns nothing, with a warning, if the texture has no usable image.
  absl::StatusOr<std::optional<uint32_t>> ReadImage(const JsonValue& texture);

  Document& document_;
  std::map<std::optional<uint32_t>, MaterialReference> materials_;
  std::map<uint32_t, std::optional<uint32_t>> image_indices_;
};

}  // namespace tessera::model::gltf
