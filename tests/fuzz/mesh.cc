// Fuzzes the deserialization of meshes, and the computation of normals and tangents.

#include <string>

#include "common/model/mesh_normals.h"
#include "common/model/mesh_serialization.h"
#include "common/model/mesh_validation.h"
#include "tests/fuzz/target.h"

namespace tessera::fuzz {
namespace {

void FuzzMesh(const std::string& bytes) {
  absl::StatusOr<model::TriangleMesh> mesh = model::DeserializeMesh(bytes, "");
  if (!mesh.ok()) return CheckErrorMessage(GetMessage(mesh.status()));
  TESSERA_CHECK(SerializeMesh(*mesh) == bytes);
  if (mesh->triangles.empty()) return;
  ComputeCreaseNormals(30, *mesh);
  if (!mesh->uv_sets[0].empty()) ComputeTangents(0, *mesh);
  TESSERA_CHECK(ValidateMesh(*mesh).ok());
}

}  // namespace
}  // namespace tessera::fuzz

int LLVMFuzzerTestOneInput(const uint8_t* data, size_t size) {
  tessera::fuzz::FuzzMesh(tessera::fuzz::AsString(data, size));
  return 0;
}
