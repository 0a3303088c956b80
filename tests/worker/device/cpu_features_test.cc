#include "worker/device/cpu/cpu_features.h"

#include <gtest/gtest.h>

#include <fstream>
#include <set>
#include <sstream>
#include <string>

namespace tessera::test {
namespace {

// Hygon Dhyana has the Zen core's features. These values have AES and PCLMUL disabled.
constexpr device::CpuRegisters kHygon = {0x7CD83209, 0x009C01A9, 0x07};
constexpr device::CpuRegisters kSkylakeServer = {0x7FFEFBFF, 0xD39FFFFB, 0xFF};

TEST(CpuFeatures, SelectsLevelFromRegisterValues) {
  EXPECT_EQ(device::GetSimdLevel(kHygon), device::SimdLevel::kAvx2);
  EXPECT_EQ(device::GetSimdLevel(kSkylakeServer), device::SimdLevel::kAvx512);
  EXPECT_EQ(device::GetSimdLevel({0x7FBAE3FF, 0x00000281, 0x07}),
            device::SimdLevel::kSse4);                                            // Ivy Bridge
  EXPECT_EQ(device::GetSimdLevel({0x0098E3BD, 0, 0}), device::SimdLevel::kSse4);  // Nehalem
  EXPECT_EQ(device::GetSimdLevel({0x0008E3BD, 0, 0}), device::SimdLevel::kNone);  // Penryn
}

TEST(CpuFeatures, RequiresEachFeatureOfALevel) {
  const auto expect_level = [](auto device::CpuRegisters::* field, const std::set<int>& bit_indices,
                               device::SimdLevel expected) {
    for (const int bit_index : bit_indices) {
      device::CpuRegisters registers = kSkylakeServer;
      registers.*field &= ~(1U << bit_index);
      EXPECT_EQ(device::GetSimdLevel(registers), expected) << "without bit " << bit_index;
    }
  };
  expect_level(&device::CpuRegisters::leaf1_ecx, {0, 9, 19, 20, 23}, device::SimdLevel::kNone);
  expect_level(&device::CpuRegisters::leaf1_ecx, {12, 27, 28, 29}, device::SimdLevel::kSse4);
  expect_level(&device::CpuRegisters::leaf7_ebx, {3, 5, 8}, device::SimdLevel::kSse4);
  expect_level(&device::CpuRegisters::xcr0, {1, 2}, device::SimdLevel::kSse4);
  expect_level(&device::CpuRegisters::leaf7_ebx, {16, 17, 30, 31}, device::SimdLevel::kAvx2);
  expect_level(&device::CpuRegisters::xcr0, {5, 6, 7}, device::SimdLevel::kAvx2);
}

#ifdef __x86_64__
TEST(CpuFeatures, MatchesKernelFlagsOnThisHost) {
  std::ifstream cpuinfo("/proc/cpuinfo");
  std::string line;
  while (std::getline(cpuinfo, line) && !line.starts_with("flags")) continue;
  std::istringstream words(line);
  std::set<std::string> flags;
  for (std::string flag; words >> flag;) flags.insert(flag);

  const device::SimdLevel level = device::GetSimdLevel(device::ReadCpuRegisters());
  EXPECT_EQ(level >= device::SimdLevel::kSse4, flags.contains("sse4_2"));
  EXPECT_EQ(level >= device::SimdLevel::kAvx2, flags.contains("avx2"));
  EXPECT_EQ(level >= device::SimdLevel::kAvx512, flags.contains("avx512bw"));
}
#endif

}  // namespace
}  // namespace tessera::test
