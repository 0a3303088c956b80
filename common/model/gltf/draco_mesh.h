// A primitive's data in KHR_draco_mesh_compression.
#pragma once

#include <cstddef>
#include <map>
#include <string>
#include <string_view>
#include <vector>

#include "common/base/status.h"
#include "common/model/formats/model_builder.h"
#include "common/model/gltf/accessor.h"

namespace tessera::model::gltf {

struct DracoAttribute {
  ComponentType type;
  size_t component_count;
  std::string values;  // tightly packed, with an element for each vertex
};

struct DracoMesh {
  std::vector<Triangle> triangles;
  size_t vertex_count = 0;
  std::map<size_t, DracoAttribute> attributes;  // by unique ID
};

// Reserves the memory of the result in `builder`.
absl::StatusOr<DracoMesh> DecodeDracoMesh(std::string_view bytes, ModelBuilder& builder);

}  // namespace tessera::model::gltf
