#include "worker/device/cpu/cpu_features.h"

#ifdef __x86_64__
#include <cpuid.h>
#endif

namespace tessera::device {
namespace {

// CPUID leaf 1, ECX.
constexpr uint32_t kSse3 = 1U << 0;
constexpr uint32_t kSsse3 = 1U << 9;
constexpr uint32_t kFma = 1U << 12;
constexpr uint32_t kSse41 = 1U << 19;
constexpr uint32_t kSse42 = 1U << 20;
constexpr uint32_t kPopcnt = 1U << 23;
constexpr uint32_t kOsxsave = 1U << 27;
constexpr uint32_t kAvx = 1U << 28;
constexpr uint32_t kF16c = 1U << 29;

// CPUID leaf 7, EBX.
constexpr uint32_t kBmi1 = 1U << 3;
constexpr uint32_t kAvx2 = 1U << 5;
constexpr uint32_t kBmi2 = 1U << 8;
constexpr uint32_t kAvx512F = 1U << 16;
constexpr uint32_t kAvx512Dq = 1U << 17;
constexpr uint32_t kAvx512Bw = 1U << 30;
constexpr uint32_t kAvx512Vl = 1U << 31;

// XCR0.
constexpr uint64_t kXmmAndYmmState = 0x06;
constexpr uint64_t kOpmaskAndZmmState = 0xE0;

bool HasAllBits(uint64_t value, uint64_t mask) { return (value & mask) == mask; }

}  // namespace

// These are the features in Highway's HWY_TARGET_STR and those that they imply to the compiler,
// except AES and PCLMUL. Only intrinsics that Tessera does not call emit those two, and some
// processors and hypervisors disable them.
SimdLevel GetSimdLevel(const CpuRegisters& registers) {
  if (!HasAllBits(registers.leaf1_ecx, kSse3 | kSsse3 | kSse41 | kSse42 | kPopcnt)) {
    return SimdLevel::kNone;
  }
  if (!HasAllBits(registers.leaf1_ecx, kOsxsave | kAvx | kFma | kF16c) ||
      !HasAllBits(registers.leaf7_ebx, kAvx2 | kBmi1 | kBmi2) ||
      !HasAllBits(registers.xcr0, kXmmAndYmmState)) {
    return SimdLevel::kSse4;
  }
  if (!HasAllBits(registers.leaf7_ebx, kAvx512F | kAvx512Dq | kAvx512Bw | kAvx512Vl) ||
      !HasAllBits(registers.xcr0, kOpmaskAndZmmState)) {
    return SimdLevel::kAvx2;
  }
  return SimdLevel::kAvx512;
}

#ifdef __x86_64__
CpuRegisters ReadCpuRegisters() {
  CpuRegisters registers;
  uint32_t eax = 0;
  uint32_t ebx = 0;
  uint32_t ecx = 0;
  uint32_t edx = 0;
  __cpuid(1, eax, ebx, registers.leaf1_ecx, edx);
  __get_cpuid_count(7, 0, &eax, &registers.leaf7_ebx, &ecx, &edx);
  if (HasAllBits(registers.leaf1_ecx, kOsxsave)) {
    asm volatile("xgetbv" : "=a"(eax), "=d"(edx) : "c"(0));
    registers.xcr0 = uint64_t{edx} << 32 | eax;
  }
  return registers;
}
#endif

}  // namespace tessera::device
