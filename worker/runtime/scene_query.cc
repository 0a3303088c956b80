#include "worker/runtime/scene_query.h"

#include <utility>

#include "worker/accel/compiled_scene.h"
#include "worker/accel/solid/csg_bounds.h"
#include "worker/device/cpu/isa_dispatch.h"
#include "worker/device/tile_renderer.h"

namespace tessera::runtime {

std::optional<PickedSurface> PickSurface(std::shared_ptr<const scene::Scene> scene, int x, int y,
                                         std::stop_token stop_token) {
  shader::ShaderProgramCache program_cache;
  const scene::InstancingPlan plan = scene::PlanInstancing(*scene);
  const accel::CompiledScene compiled = accel::CompileScene(std::move(scene), plan, program_cache);
  const std::unique_ptr<device::TileRenderer> renderer =
      device::ListSupportedIsas().front().make_tile_renderer();
  if (renderer->FindSolidContainingCamera(compiled)) return std::nullopt;
  const std::optional<device::PickResult> result =
      renderer->PickPrimitive(compiled, {std::move(stop_token)}, x, y);
  if (!result) return std::nullopt;
  return PickedSurface{result->solid_index, result->shader_arguments};
}

std::optional<BoundingSphere> ComputeBoundingSphere(const scene::Scene& scene) {
  const math::Aabb box = accel::ComputeFiniteBounds(scene);
  if (box.empty()) return std::nullopt;
  const math::Vector3 lower = {box.lower[0], box.lower[1], box.lower[2]};
  const math::Vector3 upper = {box.upper[0], box.upper[1], box.upper[2]};
  return BoundingSphere{(lower + upper) / 2, Length(upper - lower) / 2};
}

}  // namespace tessera::runtime
