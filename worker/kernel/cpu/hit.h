// The result of intersecting a packet with one leaf.
#pragma once

#include <cstdint>
#include <limits>

#include "worker/kernel/cpu/work_list.h"

SIMD_BEGIN_TARGET();
namespace tessera::kernel::SIMD_NAMESPACE {

// Greater than every primitive index, so that it loses every tie.
inline constexpr int32_t kNoPrimitive = std::numeric_limits<int32_t>::max();

// The primitive whose surface was hit. If that is an instance, `instance_hit_index` indexes an
// InstanceHitStack, where the same lane has the HitId within the instance.
struct HitId {
  VInt primitive;
  VInt instance_hit_index;
};

using InstanceHitStack = WorkList<HitId, 32>;

SIMD_INLINE HitId Select(VMask mask, const HitId& if_true, const HitId& if_false) {
  return {Select(mask, if_true.primitive, if_false.primitive),
          Select(mask, if_true.instance_hit_index, if_false.instance_hit_index)};
}

// Returns the HitId of `inner_id` within the primitive `instance`.
SIMD_INLINE HitId PushInstanceHit(int32_t instance, const HitId& inner_id,
                                  InstanceHitStack& stack) {
  stack.push_back(inner_id);
  return {instance, static_cast<int32_t>(stack.size() - 1)};
}

struct Hit {
  VFloat distance;
  HitId id;
  VMask is_valid;
};

}  // namespace tessera::kernel::SIMD_NAMESPACE
SIMD_END_TARGET();
