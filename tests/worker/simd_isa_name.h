// Names the instruction set that a vector source is being compiled for.
#pragma once

#include <algorithm>
#include <string_view>

#include "common/simd/simd-inl.h"
#include "worker/device/cpu/isa_dispatch.h"

namespace tessera::test::SIMD_NAMESPACE {

#if HWY_TARGET == HWY_AVX3
inline constexpr std::string_view kIsaName = "avx512";
#elif HWY_TARGET == HWY_AVX2
inline constexpr std::string_view kIsaName = "avx2";
#elif HWY_TARGET == HWY_SSE4
inline constexpr std::string_view kIsaName = "sse4";
#else
inline constexpr std::string_view kIsaName = "neon";
#endif

inline bool IsIsaSupported() {
  return std::ranges::count(device::ListSupportedIsas(), kIsaName, &device::SimdIsa::name) > 0;
}

}  // namespace tessera::test::SIMD_NAMESPACE
