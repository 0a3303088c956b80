#include "worker/device/cpu/isa_dispatch.h"

#include <fmt/format.h>

#include "worker/device/cpu/cpu_features.h"
#include "worker/device/tile_renderer.h"

// HWY_DYNAMIC_DISPATCH would need Highway's library, which spends 5 ms calibrating a timer as it
// loads.

namespace tessera::device {

#ifdef __x86_64__

// clang-format off
namespace N_AVX3 { std::unique_ptr<TileRenderer> MakeTileRenderer(); }
namespace N_AVX2 { std::unique_ptr<TileRenderer> MakeTileRenderer(); }
namespace N_SSE4 { std::unique_ptr<TileRenderer> MakeTileRenderer(); }
// clang-format on

std::vector<SimdIsa> ListSupportedIsas() {
  // CPUID traps to the hypervisor in a virtual machine, so the result is cached.
  static const SimdLevel level = GetSimdLevel(ReadCpuRegisters());
  std::vector<SimdIsa> isas;
  if (level >= SimdLevel::kAvx512) isas.push_back({"avx512", N_AVX3::MakeTileRenderer});
  if (level >= SimdLevel::kAvx2) isas.push_back({"avx2", N_AVX2::MakeTileRenderer});
  if (level >= SimdLevel::kSse4) isas.push_back({"sse4", N_SSE4::MakeTileRenderer});
  return isas;
}

#else

// clang-format off
namespace N_NEON { std::unique_ptr<TileRenderer> MakeTileRenderer(); }
// clang-format on

std::vector<SimdIsa> ListSupportedIsas() { return {{"neon", N_NEON::MakeTileRenderer}}; }

#endif

absl::StatusOr<SimdIsa> SelectIsa(std::string_view name) {
  std::vector<std::string_view> names;
  for (const SimdIsa& isa : ListSupportedIsas()) {
    if (name == "auto" || name == isa.name) return isa;
    names.push_back(isa.name);
  }
  if (names.empty())
    return FailedPreconditionError("this processor lacks SSE4.2, which Tessera needs");
  return FailedPreconditionError("this processor supports the instruction sets {}, but not {}",
                                 fmt::join(names, ", "), name);
}

}  // namespace tessera::device
