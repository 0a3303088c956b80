// Renders one batch into its result, on all the threads of the calling oneTBB arena.
#pragma once

#include <atomic>
#include <cstdint>
#include <memory>
#include <optional>
#include <stop_token>
#include <utility>

#include "proto/worker.pb.h"
#include "worker/device/cpu/isa_dispatch.h"
#include "worker/runtime/parallel_tiles.h"
#include "worker/runtime/shutter_steps.h"
#include "worker/runtime/worker.h"

namespace tessera::runtime {

// A scene, and what the first batch that needs it compiles from it.
struct CachedScene {
  explicit CachedScene(std::shared_ptr<const scene::Scene> source)
      : scene(std::move(source)),
        instancing_plan(scene::PlanInstancing(*scene)),
        later_steps(*scene) {}

  uint64_t EstimateMaxCompiledBytes() const {
    return accel::EstimateMaxCompiledSceneBytes(instancing_plan) +
           later_steps.EstimateMaxCompiledBytes();
  }

  const std::shared_ptr<const scene::Scene> scene;
  const scene::InstancingPlan instancing_plan;
  bool is_memory_reserved = false;
  std::atomic<bool> is_compiled = false;  // The members below are set.
  accel::CompiledScene compiled_scene;
  ShutterSteps later_steps;
  proto::SceneDiagnostics diagnostics;
};

class BatchRenderer {
 public:
  BatchRenderer(const device::SimdIsa& isa, bool compress_strips)
      : compress_strips_(compress_strips), tile_renderers_(isa.make_tile_renderer) {}

  // Compiles `scene`, unless a request on `stop` interrupts it. Only one call may run for a scene.
  void PrepareScene(const std::stop_token& stop, CachedScene& scene);

  // Thread-safe. `scene` is compiled, or null if the worker has not received it, which is an
  // error. After a request on `stop`, it returns soon, and the result must be discarded.
  proto::BatchResult RenderBatch(const proto::Batch& batch, CachedScene* scene,
                                 const std::optional<DraftView>& draft_view,
                                 const std::stop_token& stop);

 private:
  void EncodeStrips(const image::PixelLayout& layout, const image::Rect& rect,
                    proto::BatchResult& result) const;

  const bool compress_strips_;
  shader::ShaderProgramCache program_cache_;
  ThreadTileRenderers tile_renderers_;
};

}  // namespace tessera::runtime
