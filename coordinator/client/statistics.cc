#include "coordinator/client/statistics.h"

#include <fmt/core.h>

#include <algorithm>
#include <array>
#include <cstdint>
#include <string_view>
#include <utility>

namespace tessera::client {
namespace {

// The stages run concurrently, so the one with the longest busy time limits the throughput.
std::string_view FindBottleneck(const proto::JobStatistics& statistics) {
  const proto::RenderCounters& counters = statistics.counters();
  const double thread_count = std::max(statistics.worker_threads(), 1U);
  const auto stages = std::to_array<std::pair<double, std::string_view>>({
      {statistics.evaluate_seconds(), "evaluating GML"},
      {counters.prepare_seconds() / thread_count, "preparing scenes"},
      {counters.trace_seconds() / thread_count, "tracing"},
      {counters.encode_seconds() / thread_count, "encoding"},
      {statistics.output_seconds(), "writing"},
  });
  const auto [seconds, stage] = std::ranges::max(stages);
  return seconds < statistics.total_seconds() / 4 ? "waiting for workers or the network" : stage;
}

}  // namespace

std::string FormatStatistics(const proto::JobStatistics& statistics) {
  const proto::RenderCounters& counters = statistics.counters();
  const uint64_t ray_count =
      counters.camera_rays() + counters.secondary_rays() + counters.shadow_rays();
  std::string text;
  const auto append_row = [&](std::string_view label, const std::string& value) {
    text += fmt::format("{}{:<12}{}", text.empty() ? "" : "\n", label, value);
  };
  append_row("images", fmt::format("{}, with {} pixels in {} batches", statistics.image_count(),
                                   statistics.pixel_count(), statistics.batch_count()));
  append_row("bytes", fmt::format("{} of scenes, {} of files", statistics.scene_bytes(),
                                  statistics.file_bytes()));
  append_row(
      "rays",
      fmt::format("{} camera, {} secondary, {} shadow; {:.1f} million per second per thread",
                  counters.camera_rays(), counters.secondary_rays(), counters.shadow_rays(),
                  static_cast<double>(ray_count) / 1e6 / std::max(counters.trace_seconds(), 1e-9)));
  append_row("threads", std::to_string(statistics.worker_threads()));
  append_row("evaluate", fmt::format("{:.3f} s", statistics.evaluate_seconds()));
  append_row("prepare", fmt::format("{:.3f} s of thread time", counters.prepare_seconds()));
  append_row("trace", fmt::format("{:.3f} s of thread time", counters.trace_seconds()));
  append_row("encode", fmt::format("{:.3f} s of thread time", counters.encode_seconds()));
  append_row("write", fmt::format("{:.3f} s", statistics.output_seconds()));
  append_row("total", fmt::format("{:.3f} s, limited by {}", statistics.total_seconds(),
                                  FindBottleneck(statistics)));
  append_row("interpreter", fmt::format("{} surface calls ran in the GML interpreter",
                                        counters.interpreter_calls()));
  for (const std::string& fallback : statistics.fallbacks()) append_row("", fallback);
  return text;
}

}  // namespace tessera::client
