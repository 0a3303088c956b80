#include "worker/device/surface_identity.h"

#include <algorithm>
#include <string_view>
#include <utility>

#include "common/image/cryptomatte.h"

namespace tessera::device {
namespace {

using kernel::kInvalidIndex;

// A name is empty if there is none.
struct SurfaceNames {
  std::string_view object;
  std::string_view material;
};

SurfaceNames GetSurfaceNames(const accel::CompiledScene& compiled, const SurfaceIdentity& surface) {
  const scene::Scene& scene = *compiled.scene;
  SurfaceNames names;
  if (surface.mesh_instance != kInvalidIndex) {
    const accel::MeshInstanceSource& source = compiled.mesh_instance_sources[surface.mesh_instance];
    const model::PosedModel& model = *scene.models[scene.csg_nodes[source.csg_node].first_operand];
    const model::MeshInstance& instance = model.instances[source.instance_index];
    names = {model.node_names[instance.node_name_index],
             model.materials[instance.material_index].name};
  }
  if (surface.label != kInvalidIndex) names.object = scene.labels[surface.label];
  return names;
}

}  // namespace

float ComputeSurfaceId(const accel::CompiledScene& scene, const SurfaceIdentity& surface) {
  constexpr uint32_t kMaxId = (1 << 24) - 1;
  uint32_t hash = image::ComputeCryptomatteId(GetSurfaceNames(scene, surface).object);
  // Everything under one label is one object, wherever it is in the scene.
  if (surface.label == kInvalidIndex) hash += surface.object_id;
  return static_cast<float>(hash % kMaxId + 1);
}

void CryptomatteCoverage::AddSample(const accel::CompiledScene& scene,
                                    const SurfaceIdentity& surface) {
  const auto [object, material] = GetSurfaceNames(scene, surface);
  const std::array names = {object, material};
  for (int layer = 0; layer < image::kCryptomatteLayerCount; ++layer) {
    const uint32_t id = image::ComputeCryptomatteId(image::GetCryptomatteName(names[layer]));
    auto* entry = std::ranges::find(layers_[layer], id, &Entry::id);
    if (entry == layers_[layer].end()) entry = &layers_[layer].emplace_back(Entry{id});
    ++entry->sample_count;
  }
}

std::array<CryptomatteCoverage::Entry, image::kCryptomatteRankCount> CryptomatteCoverage::GetRanks(
    int layer) const {
  std::array<Entry, image::kCryptomatteRankCount> ranks;
  std::partial_sort_copy(layers_[layer].begin(), layers_[layer].end(), ranks.begin(), ranks.end(),
                         [](const Entry& a, const Entry& b) {
                           return std::pair(-a.sample_count, a.id) <
                                  std::pair(-b.sample_count, b.id);
                         });
  return ranks;
}

}  // namespace tessera::device
