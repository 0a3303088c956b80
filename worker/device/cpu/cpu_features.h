// Detects x86-64 instruction sets from its CPUID and XCR0 registers alone. GCC 12's
// __builtin_cpu_supports reports no features for a vendor that it does not know, such as Hygon.
#pragma once

#include <cstdint>

namespace tessera::device {

struct CpuRegisters {
  uint32_t leaf1_ecx = 0;
  // Subleaf 0; zero if the processor lacks leaf 7.
  uint32_t leaf7_ebx = 0;
  // The register state that the operating system saves; zero if XGETBV is disabled.
  uint64_t xcr0 = 0;
};

// Each level includes those before it.
enum class SimdLevel : uint8_t { kNone, kSse4, kAvx2, kAvx512 };

SimdLevel GetSimdLevel(const CpuRegisters& registers);

#ifdef __x86_64__
CpuRegisters ReadCpuRegisters();
#endif

}  // namespace tessera::device
