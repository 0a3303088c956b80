// Morphing and skinning. The results have the same bits on every host.
#pragma once

#include <string>

#include "common/base/status.h"
#include "common/model/posed_model.h"
#include "common/model/triangle_mesh.h"

namespace tessera::model {

// Checks that `deformation` is finite, and has a weight for each morph target of `mesh` (or none)
// and a transform for each joint that `mesh` uses (or none).
absl::Status ValidateDeformation(const TriangleMesh& mesh, const Deformation& deformation);

// Returns the digest of ApplyDeformation(mesh, deformation), without reading any vertex.
std::string ComputeDeformedDigest(const TriangleMesh& mesh, const Deformation& deformation);

// Returns `mesh` with deformed positions, normals and tangents, and without morph targets and joint
// influences. `deformation` must pass ValidateDeformation. The result passes ValidateMesh.
TriangleMesh ApplyDeformation(const TriangleMesh& mesh, const Deformation& deformation);

}  // namespace tessera::model
