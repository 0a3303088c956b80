// Quantizes a film's pixels into the layout of the output file.
#pragma once

#include "worker/device/tile_renderer.h"
#include "worker/kernel/film/film.h"

SIMD_BEGIN_TARGET();
namespace tessera::device::SIMD_NAMESPACE {

// Writes `block`, which must lie within `strip`, from `film`. NaN is written as 0.
void EncodePixels(const kernel::SIMD_NAMESPACE::Film& film, const image::Rect& block,
                  const StripBuffer& strip);

}  // namespace tessera::device::SIMD_NAMESPACE
SIMD_END_TARGET();
