// The binary form in which a mesh is sent to workers: the element count and the little-endian
// elements of each array. It does not contain the digest.
#pragma once

#include <string>
#include <string_view>

#include "common/base/status.h"
#include "common/model/triangle_mesh.h"

namespace tessera::model {

std::string SerializeMesh(const TriangleMesh& mesh);

// Inverts SerializeMesh. `bytes` is untrusted: the result passes ValidateMesh, and its arrays are
// no larger than `bytes`.
absl::StatusOr<TriangleMesh> DeserializeMesh(std::string_view bytes, std::string digest);

// Returns the SHA-256 of SerializeMesh(mesh), without a copy. An imported mesh has a cheaper
// digest, which is derived from that of its file.
std::string ComputeMeshDigest(const TriangleMesh& mesh);

}  // namespace tessera::model
