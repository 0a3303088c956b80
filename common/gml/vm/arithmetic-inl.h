// GML's arithmetic operators, which the interpreter runs on one lane and shader programs on many.
// No operand traps here; GetDomainErrorTest identifies those that are errors.
#pragma once

#include <cstdint>
#include <limits>
#include <type_traits>

#include "common/gml/vm/bytecode.h"
#include "common/simd/noise-inl.h"
#include "common/simd/transcendental-inl.h"

SIMD_BEGIN_TARGET();
namespace tessera::gml::SIMD_NAMESPACE {

using namespace simd::SIMD_NAMESPACE;

// The bits of a value, which convert to whichever type an operator takes.
struct UntypedValue {
  // NOLINTBEGIN(google-explicit-constructor)
  SIMD_INLINE operator VInt64() const { return bits; }
  SIMD_INLINE operator VDouble() const { return BitCast<double>(bits); }
  // NOLINTEND(google-explicit-constructor)

  VInt64 bits;
};

SIMD_INLINE VInt64 ToBits(VInt64 integer) { return integer; }
SIMD_INLINE VInt64 ToBits(VDouble real) { return BitCast<int64_t>(real); }
SIMD_INLINE VInt64 ToBits(VMask64 boolean) { return Select(boolean, VInt64(-1), 0); }

SIMD_INLINE VInt64 DivideIntegers(VInt64 a, VInt64 b) {
  // SIMD units cannot divide integers, but doubles give the exact quotient of any that they
  // represent.
  constexpr int64_t kMaxExact = int64_t{1} << 52;
  if (((a > -kMaxExact) & (a < kMaxExact)).All()) {
    return Convert<int64_t>(Convert<double>(a) / Convert<double>(Select(b == 0, VInt64(1), b)));
  }
  auto quotients = a.ToArray();
  // Dividing the minimum integer by -1 would trap.
  const auto divisors = Select((b == 0) | (b == -1), VInt64(1), b).ToArray();
  for (int lane = 0; lane < VInt64::kLaneCount; ++lane) quotients[lane] /= divisors[lane];
  return Select(b == -1, -a, VInt64::Load(quotients.data()));
}

// Saturates, and returns 0 for NaN.
SIMD_INLINE VInt64 FloorToInteger(VDouble x) {
  using Limits = std::numeric_limits<int64_t>;
  const VInt64 rounded = Convert<int64_t>(Select(Abs(x) < 0x1p63, Floor(x), 0.0));
  return Select(x >= 0x1p63, VInt64(Limits::max()),
                Select(x <= -0x1p63, VInt64(Limits::min()), rounded));
}

// Calls `visit` with the function that implements the arithmetic operator `op`.
template <typename Visitor>
SIMD_INLINE void DispatchArithmeticOp(Opcode op, const Visitor& visit) {
  using enum Opcode;
  // clang-format off
  switch (op) {
    case kAddi:   return visit([](VInt64 a, VInt64 b) SIMD_LAMBDA { return a + b; });
    case kSubi:   return visit([](VInt64 a, VInt64 b) SIMD_LAMBDA { return a - b; });
    case kMuli:   return visit([](VInt64 a, VInt64 b) SIMD_LAMBDA { return a * b; });
    case kDivi:   return visit([](VInt64 a, VInt64 b) SIMD_LAMBDA { return DivideIntegers(a, b); });
    case kModi:   return visit([](VInt64 a, VInt64 b) SIMD_LAMBDA { return a - DivideIntegers(a, b) * b; });
    case kNegi:   return visit([](VInt64 a) SIMD_LAMBDA { return -a; });
    case kEqi:    return visit([](VInt64 a, VInt64 b) SIMD_LAMBDA { return a == b; });
    case kLessi:  return visit([](VInt64 a, VInt64 b) SIMD_LAMBDA { return a < b; });
    case kToReal: return visit([](VInt64 a) SIMD_LAMBDA { return Convert<double>(a); });
    case kAddf:   return visit([](VDouble a, VDouble b) SIMD_LAMBDA { return a + b; });
    case kSubf:   return visit([](VDouble a, VDouble b) SIMD_LAMBDA { return a - b; });
    case kMulf:   return visit([](VDouble a, VDouble b) SIMD_LAMBDA { return a * b; });
    case kDivf:   return visit([](VDouble a, VDouble b) SIMD_LAMBDA { return a / b; });
    case kNegf:   return visit([](VDouble a) SIMD_LAMBDA { return -a; });
    case kEqf:    return visit([](VDouble a, VDouble b) SIMD_LAMBDA { return a == b; });
    case kLessf:  return visit([](VDouble a, VDouble b) SIMD_LAMBDA { return a < b; });
    case kFloor:  return visit([](VDouble a) SIMD_LAMBDA { return FloorToInteger(a); });
    case kFrac:   return visit([](VDouble a) SIMD_LAMBDA { return a - Truncate(a); });
    case kClampf: return visit([](VDouble a) SIMD_LAMBDA { return Clamp(a, 0.0, 1.0); });
    case kSqrt:   return visit([](VDouble a) SIMD_LAMBDA { return Sqrt(a); });
    case kSin:    return visit([](VDouble a) SIMD_LAMBDA { return Sin(a); });
    case kCos:    return visit([](VDouble a) SIMD_LAMBDA { return Cos(a); });
    case kAsin:   return visit([](VDouble a) SIMD_LAMBDA { return Asin(a); });
    case kAcos:   return visit([](VDouble a) SIMD_LAMBDA { return Acos(a); });
    case kPowf:   return visit([](VDouble a, VDouble b) SIMD_LAMBDA { return Pow(a, b); });
    case kExpf:   return visit([](VDouble a) SIMD_LAMBDA { return Exp(a); });
    case kLogf:   return visit([](VDouble a) SIMD_LAMBDA { return Log(a); });
    case kAtan2:  return visit([](VDouble y, VDouble x) SIMD_LAMBDA { return Atan2(y, x); });
    case kNoise:  return visit([](VDouble x, VDouble y, VDouble z) SIMD_LAMBDA { return PerlinNoise(x, y, z); });
    default:      __builtin_unreachable();
  }
  // clang-format on
}

// The number of operands of a function from DispatchArithmeticOp.
template <typename Function>
inline constexpr int kArithmeticArity = [] {
  if (std::is_invocable_v<Function, UntypedValue>) return 1;
  return std::is_invocable_v<Function, UntypedValue, UntypedValue> ? 2 : 3;
}();

// Calls a `function` from DispatchArithmeticOp with as many of the operands as it takes.
template <typename Function>
SIMD_INLINE VInt64 ApplyArithmeticOp(Function function, UntypedValue a, UntypedValue b,
                                     UntypedValue c) {
  if constexpr (kArithmeticArity<Function> == 1) {
    return ToBits(function(a));
  } else if constexpr (kArithmeticArity<Function> == 2) {
    return ToBits(function(a, b));
  } else {
    return ToBits(function(a, b, c));
  }
}

}  // namespace tessera::gml::SIMD_NAMESPACE
SIMD_END_TARGET();
