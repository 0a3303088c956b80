#include "coordinator/job/job_statistics.h"

#include <algorithm>
#include <string>
#include <utility>

#include "common/base/escape.h"
#include "coordinator/job/worker_diagnostics.h"

namespace tessera::job {
namespace {

constexpr int kMaxFallbacks = 20;

void AddCounters(const proto::RenderCounters& batch, proto::RenderCounters& total) {
  total.set_camera_rays(total.camera_rays() + batch.camera_rays());
  total.set_secondary_rays(total.secondary_rays() + batch.secondary_rays());
  total.set_shadow_rays(total.shadow_rays() + batch.shadow_rays());
  total.set_interpreter_calls(total.interpreter_calls() + batch.interpreter_calls());
  total.set_prepare_seconds(total.prepare_seconds() + batch.prepare_seconds());
  total.set_trace_seconds(total.trace_seconds() + batch.trace_seconds());
  total.set_encode_seconds(total.encode_seconds() + batch.encode_seconds());
}

}  // namespace

void AddBatchStatistics(const proto::BatchResult& result, const scene::Scene& scene,
                        const gml::Program& program, proto::JobStatistics& statistics) {
  statistics.set_batch_count(statistics.batch_count() + 1);
  AddCounters(result.counters(), *statistics.mutable_counters());
  for (const proto::SceneDiagnostics::Fallback& fallback : result.diagnostics().fallbacks()) {
    if (statistics.fallbacks_size() == kMaxFallbacks) return;
    std::string line =
        fmt::format("{}: {}", FormatShaderPosition(fallback.shader_index(), scene, program),
                    EscapeControlCharacters(fallback.reason()));
    if (std::ranges::count(statistics.fallbacks(), line) == 0) {
      statistics.add_fallbacks(std::move(line));
    }
  }
}

void AddImageStatistics(const RenderRequest& request, proto::JobStatistics& statistics) {
  statistics.set_image_count(statistics.image_count() + 1);
  statistics.set_pixel_count(statistics.pixel_count() + request.header.layout.data_window().area());
  statistics.set_scene_bytes(statistics.scene_bytes() + request.scene->serialized_size());
}

}  // namespace tessera::job
