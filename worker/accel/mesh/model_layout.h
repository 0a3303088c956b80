// Decides which instances of a model share a bottom level.
//
// Rays are faster in one BVH than in many that overlap, so the instances that no animation moves
// are merged, unless that would copy a mesh too often. Merging rounds vertices again, so the rule
// reads only the model. Models are never merged with each other, so that each can move freely.
#pragma once

#include <cstdint>
#include <vector>

#include "common/model/posed_model.h"

namespace tessera::accel {

// Returns the indices of the instances of `model` to merge, in ascending order: none, or at least
// two.
std::vector<uint32_t> ChooseMergedInstances(const model::PosedModel& model);

}  // namespace tessera::accel
