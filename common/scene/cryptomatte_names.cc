#include "common/scene/cryptomatte_names.h"

#include <cstddef>
#include <string>

namespace tessera::scene {

image::CryptomatteNames ListCryptomatteNames(const Scene& scene) {
  image::CryptomatteNames names;
  auto& [objects, materials] = names;
  objects.emplace(image::GetCryptomatteName(""));
  materials.emplace(image::GetCryptomatteName(""));
  for (size_t step_index = 0; step_index < GetShutterStepCount(scene); ++step_index) {
    const Scene& step = GetShutterStep(scene, step_index);
    for (const std::string& label : step.labels) objects.emplace(image::GetCryptomatteName(label));
    for (const auto& model : step.models) {
      for (const std::string& name : model->node_names)
        objects.emplace(image::GetCryptomatteName(name));
      for (const model::PbrMaterial& material : model->materials)
        materials.emplace(image::GetCryptomatteName(material.name));
    }
  }
  return names;
}

}  // namespace tessera::scene
