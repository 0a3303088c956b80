// The invariants and limits of a TriangleMesh.
#pragma once

#include <cstddef>
#include <cstdint>

#include "common/base/status.h"
#include "common/model/triangle_mesh.h"

namespace tessera::model {

inline constexpr size_t kMaxMeshTriangles = size_t{1} << 28;
inline constexpr size_t kMaxMeshVertices = size_t{1} << 28;
inline constexpr size_t kMaxMorphTargets = 4096;
inline constexpr uint32_t kMaxInfluencesPerVertex = 32;
// The square of a distance between two vertices is a finite float.
inline constexpr float kMaxCoordinate = 1e18F;

// Checks the limits above, that every index is in range, that every attribute has a valid length,
// and that every number is finite. The error names the first offending triangle or vertex.
absl::Status ValidateMesh(const TriangleMesh& mesh);

// Returns the size of all the arrays of `mesh`.
size_t GetMemoryBytes(const TriangleMesh& mesh);

}  // namespace tessera::model
