// The growing lists of the intersectors that the CPU and the GPU share.
#pragma once

#include <cstddef>
#include <vector>

#include "worker/kernel/base.h"

namespace tessera::kernel::SIMD_NAMESPACE {

// A scene that needs more than `kGpuCapacity` elements is rendered on the CPU, which has no limit.
template <typename T, size_t kGpuCapacity>
using WorkList = std::vector<T>;

}  // namespace tessera::kernel::SIMD_NAMESPACE
