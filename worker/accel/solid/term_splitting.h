// Gives a long, thin solid that lies diagonally several small boxes in place of its large one.
#pragma once

#include <vector>

#include "worker/accel/solid/solid_storage.h"

namespace tessera::accel {

// Replaces elements of `term_refs` by several that cover the same term, if a typical ray would
// otherwise cross many boxes that are nearly empty.
void SplitSlenderTerms(const SolidStorage& solids, std::vector<kernel::PrimRef>& term_refs);

}  // namespace tessera::accel
