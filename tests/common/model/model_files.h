// Imports models from files in memory.
#pragma once

#include <gmock/gmock.h>

#include <map>
#include <memory>
#include <string>
#include <utility>
#include <vector>

#include "common/model/import.h"
#include "common/model/mesh_geometry.h"

namespace tessera::test {

using ModelFiles = std::map<std::string, std::string>;

inline model::ReadFileFunction MakeFileReader(ModelFiles files) {
  return
      [contents = std::move(files)](const std::string& name) -> absl::StatusOr<model::InputFile> {
        if (name.starts_with("../")) return PermissionDeniedError("\"{}\" is outside", name);
        if (!contents.contains(name)) return NotFoundError("cannot find \"{}\"", name);
        return model::InputFile{std::make_shared<std::string>(contents.at(name))};
      };
}

inline absl::StatusOr<std::shared_ptr<const model::Model>> ImportContents(
    const std::string& name, const std::string& contents, const ModelFiles& other_files = {},
    const model::ImportLimits& limits = {}) {
  return model::ImportModel(name, {std::make_shared<std::string>(contents)},
                            MakeFileReader(other_files), limits);
}

inline model::PosedModel ImportPose(const std::string& name, const std::string& contents,
                                    const ModelFiles& other_files = {}) {
  return *ImportContents(name, contents, other_files).value()->Pose(0);
}

inline std::string GetImportError(const std::string& name, const std::string& contents,
                                  const ModelFiles& other_files = {}) {
  return GetMessage(ImportContents(name, contents, other_files).status());
}

// Returns the positions of the corners of all triangles.
inline std::vector<model::Float3> ListCorners(const model::TriangleMesh& mesh) {
  std::vector<model::Float3> corners;
  for (const model::Triangle& triangle : mesh.triangles) {
    for (const uint32_t index : triangle) corners.push_back(mesh.positions[index]);
  }
  return corners;
}

// Returns the little-endian bytes of `values`.
template <typename Value>
std::string EncodeValues(const std::vector<Value>& values) {
  return {reinterpret_cast<const char*>(values.data()), values.size() * sizeof(Value)};
}

inline auto IsNear(math::Vector3 expected, double tolerance = 1e-6) {
  return testing::FieldsAre(testing::DoubleNear(expected.x, tolerance),
                            testing::DoubleNear(expected.y, tolerance),
                            testing::DoubleNear(expected.z, tolerance));
}

}  // namespace tessera::test
