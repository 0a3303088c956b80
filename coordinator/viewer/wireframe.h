// Draws the wireframes of a scene's primitives over its image, without hidden-line removal.
#pragma once

#include <string>

#include "common/image/rect.h"
#include "common/scene/scene.h"

namespace tessera::viewer {

inline constexpr int kMaxWireframes = 5000;

// Draws into `rgb`, the 8-bit RGB pixels of `rect`. Subtracted primitives have a different color.
// Returns false if it stopped at kMaxWireframes primitives.
bool DrawWireframes(const scene::Scene& scene, const image::Rect& rect, std::string& rgb);

}  // namespace tessera::viewer
