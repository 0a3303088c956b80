// Reads the triangles and vertex attributes of a glTF mesh primitive.
#pragma once

#include "common/model/gltf/document.h"
#include "common/model/gltf/material_reader.h"

namespace tessera::model::gltf {

// Returns the mesh for ModelBuilder::AddMesh, with only the attributes that `material` can use. It
// has no triangles if `primitive` consists of points or lines.
absl::StatusOr<TriangleMesh> ReadPrimitive(Document& document, const JsonValue& primitive,
                                           const MaterialReference& material);

}  // namespace tessera::model::gltf
