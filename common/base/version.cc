#include "common/base/version.h"

#include <fmt/core.h>

#include "common/base/renderer_revision.h"

namespace tessera {

std::string GetVersion() { return TESSERA_VERSION; }

std::string GetHandshakeVersion() {
  return fmt::format("{} (renderer revision {})", GetVersion(), kRendererRevision);
}

}  // namespace tessera
