// A set of integers in [0, 32), stored in one register.
//
// Branchless loops collect their results in a BitSet32. With a list, the address of each store
// would depend on the previous result, and some processors stall all later loads until it is
// resolved.
#pragma once

#include <bit>
#include <cstdint>

namespace tessera {

class BitSet32 {
 public:
  static constexpr int kCapacity = 32;

  BitSet32() = default;
  explicit BitSet32(uint32_t bits) : bits_(bits) {}

  void InsertIf(bool condition, int index) { bits_ |= static_cast<uint32_t>(condition) << index; }
  void Insert(int index) { InsertIf(true, index); }
  bool empty() const { return bits_ == 0; }
  int size() const { return std::popcount(bits_); }
  int PopLowest() {
    const int lowest = **this;
    ++*this;
    return lowest;
  }

  BitSet32 operator|(BitSet32 other) const { return BitSet32(bits_ | other.bits_); }
  BitSet32 operator&(BitSet32 other) const { return BitSet32(bits_ & other.bits_); }
  BitSet32 operator~() const { return BitSet32(~bits_); }
  bool operator==(const BitSet32&) const = default;

  // The set is its own iterator, and yields its elements in ascending order.
  BitSet32 begin() const { return *this; }
  static BitSet32 end() { return {}; }
  int operator*() const { return std::countr_zero(bits_); }
  void operator++() { bits_ &= bits_ - 1; }

 private:
  uint32_t bits_ = 0;
};

}  // namespace tessera
