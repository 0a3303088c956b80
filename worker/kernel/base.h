// Makes the vector types and functions of common/simd visible, unqualified, in the kernel's
// per-target namespace.
//
// Outside cpu/, the kernel is headers that any device can compile. They read a plain-data
// KernelScene, and use no protobuf, interpreter, recursion, allocation or standard container.
// tests/layering enforces that for their includes. A lane's result never depends on the other
// lanes.
//
// In hot loops, local structs of vectors are not const, since GCC 12 would then keep them in
// memory.
#pragma once

#include "common/simd/float3-inl.h"
#include "common/simd/simd-inl.h"

namespace tessera::kernel::SIMD_NAMESPACE {

using namespace simd::SIMD_NAMESPACE;

}  // namespace tessera::kernel::SIMD_NAMESPACE
