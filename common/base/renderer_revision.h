// The version of the mapping from a scene and its settings to pixel values.
#pragma once

#include <cstdint>

namespace tessera {

// Part of every image's digest and of the worker handshake, so that one sequence never mixes the
// pixels of two revisions. Increment it with any change that alters a pixel; tests/golden enforces
// that. Tessera 0.1.0 has no revision, which reads as 0.
inline constexpr uint32_t kRendererRevision = 3;

}  // namespace tessera
