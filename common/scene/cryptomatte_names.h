// Lists the names for the Cryptomatte manifests of an image.
#pragma once

#include "common/image/cryptomatte.h"
#include "common/scene/scene.h"

namespace tessera::scene {

// Returns every name that a surface of `scene` may have, in any of its shutter steps.
image::CryptomatteNames ListCryptomatteNames(const Scene& scene);

}  // namespace tessera::scene
