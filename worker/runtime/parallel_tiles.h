// Divides the tiles of one batch among the threads of the calling oneTBB arena.
#pragma once

#include <tbb/enumerable_thread_specific.h>

#include <memory>
#include <span>
#include <stop_token>

#include "proto/worker.pb.h"
#include "worker/device/tile_renderer.h"

namespace tessera::runtime {

using ThreadTileRenderers = tbb::enumerable_thread_specific<std::unique_ptr<device::TileRenderer>>;

// Adds to `result` the raw strips of `batch`, which must fit `layout`, its counters, and its first
// failure. After a failure or a stop request, the pixels are unspecified.
void RenderTiles(const proto::Batch& batch, const accel::CompiledScene& scene,
                 device::RenderContext context, const image::PixelLayout& layout,
                 ThreadTileRenderers& renderers, proto::BatchResult& result);

}  // namespace tessera::runtime
