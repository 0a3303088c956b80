// Computes the normals and tangents that a file or a program does not supply. Vertices may be
// duplicated, but triangles keep their order. The results have the same bits on every host.
#pragma once

#include <cstdint>
#include <memory>
#include <vector>

#include "common/base/status.h"
#include "common/model/triangle_mesh.h"

namespace tessera::model {

// Sets normals that are smooth across each edge whose two triangles differ in direction by less
// than `crease_degrees`. `mesh` must pass ValidateMesh.
void ComputeCreaseNormals(double crease_degrees, TriangleMesh& mesh);

// Sets tangents from the texture coordinates `uv_set`, which must exist. A mesh without normals
// gets flat ones. `mesh` must pass ValidateMesh.
void ComputeTangents(uint32_t uv_set, TriangleMesh& mesh);

// Returns the mesh of GML's `mesh` operator: validated, smooth across edges under 30 degrees, and
// with a digest.
absl::StatusOr<std::shared_ptr<const TriangleMesh>> CreateSmoothMesh(
    std::vector<Float3> positions, std::vector<Triangle> triangles);

}  // namespace tessera::model
