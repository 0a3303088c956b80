// Fuzzes the glTF, OBJ, MTL, PLY and STL readers, Draco's output, and the poses of their models.
//
// An input is the file's name, a newline and its contents. What follows a line "==>" is the
// contents of every file that it refers to.

#include <algorithm>
#include <memory>
#include <string>

#include "common/model/deformation.h"
#include "common/model/import.h"
#include "common/model/mesh_validation.h"
#include "tests/fuzz/target.h"

namespace tessera::fuzz {
namespace {

// Removes the text through the first `separator` from `input`, and returns the part before it.
std::string TakeField(std::string& input, const std::string& separator) {
  std::string field = input.substr(0, input.find(separator));
  input.erase(0, field.size() + separator.size());
  return field;
}

void CheckPose(const model::PosedModel& pose) {
  for (const auto& mesh : pose.meshes) TESSERA_CHECK(ValidateMesh(*mesh).ok());
  for (const model::MeshInstance& instance : pose.instances) {
    TESSERA_CHECK(instance.material_index < pose.materials.size() &&
                  instance.node_name_index < pose.node_names.size() &&
                  instance.model_from_mesh.Inverse().has_value());
    const model::TriangleMesh& mesh = *pose.meshes.at(instance.mesh_index);
    if (!instance.deformation_index) continue;
    const model::Deformation& deformation = pose.deformations.at(*instance.deformation_index);
    TESSERA_CHECK(ValidateDeformation(mesh, deformation).ok());
    TESSERA_CHECK(ValidateMesh(ApplyDeformation(mesh, deformation)).ok());
  }
}

void FuzzModel(std::string input) {
  const std::string name = TakeField(input, "\n");
  const model::InputFile file = {std::make_shared<std::string>(TakeField(input, "\n==>\n"))};
  const model::InputFile reference = {std::make_shared<std::string>(input)};
  const auto read_file = [&](const std::string&) -> absl::StatusOr<model::InputFile> {
    if (input.empty()) return NotFoundError("cannot find the file");
    return reference;
  };
  if (const auto names = ListReferencedFiles(name, file, read_file); !names.ok()) {
    CheckErrorMessage(GetMessage(names.status()));
  }
  const auto model = ImportModel(name, file, read_file, {size_t{4} << 20, size_t{4} << 20});
  if (!model.ok()) return CheckErrorMessage(GetMessage(model.status()));
  std::ranges::for_each((*model)->warnings(), CheckErrorMessage);
  CheckPose(*(*model)->Pose(0.4));
}

}  // namespace
}  // namespace tessera::fuzz

int LLVMFuzzerTestOneInput(const uint8_t* data, size_t size) {
  const std::string input = tessera::fuzz::AsString(data, size);
  if (!tessera::fuzz::HasRequiredPrefix(input)) return tessera::fuzz::kRejectedInput;
  tessera::fuzz::FuzzModel(input);
  return 0;
}
