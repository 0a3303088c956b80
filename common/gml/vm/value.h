// GML values. A scalar is stored inline in 64 bits; any other value points to an immutable
// HeapObject.
//
// Values cannot form cycles, so reference counting frees them all. The counts are not atomic: a
// value belongs to one thread, unless its objects are frozen. Frozen objects are not
// reference-counted.
#pragma once

#include <bit>
#include <cstddef>
#include <cstdint>
#include <memory_resource>
#include <span>
#include <utility>

#include "common/math/vector3.h"

namespace tessera::image {
struct Texture;
}

namespace tessera::gml {

// The enumerator values are part of the wire format.
enum class ValueType : uint8_t {
  kBoolean,  // all bits set, or none
  kInteger,
  kReal,
  kString,   // a Symbol
  kTexture,  // the address of a Texture
  kPoint,    // three reals
  kArray,
  kClosure,  // the tag is a function index, and the values are its captures
  kSolid,    // see scene_operators.h
  kLight,    // also a camera, or any other element of the light array
};

inline bool IsHeapType(ValueType type) { return type >= ValueType::kPoint; }

class Value;

// A header, followed in memory by values and then by reals.
class HeapObject {
 public:
  uint32_t tag() const { return tag_; }
  std::span<const Value> values() const;
  std::span<const double> reals() const;
  // If false, a traversal of the value graph visits this object only once.
  bool is_shared() const { return reference_count_ != 1; }

  // Returns the bytes of heap objects that this thread has allocated, minus those it has freed.
  static int64_t live_bytes() { return live_bytes_; }

 private:
  friend class Value;
  static constexpr uint32_t kFrozen = 0;

  size_t size_bytes() const;

  uint32_t reference_count_;
  uint32_t tag_;
  uint32_t value_count_;
  uint32_t real_count_;

  static constinit inline thread_local int64_t live_bytes_ = 0;
};

class Value {
 public:
  Value() = default;
  // `type` must not be a heap type.
  Value(ValueType type, int64_t bits) : type_(type), bits_(bits) {}

  static Value FromBoolean(bool value) { return {ValueType::kBoolean, value ? -1 : 0}; }
  static Value FromInteger(int64_t value) { return {ValueType::kInteger, value}; }
  static Value FromReal(double value) { return {ValueType::kReal, std::bit_cast<int64_t>(value)}; }
  static Value FromPoint(math::Vector3 point);
  // Moves `values` and copies `reals` into a new HeapObject. If `arena` is not null, the object is
  // frozen and has the lifetime of `arena`, and `values` must be frozen too.
  static Value Allocate(ValueType type, uint32_t tag, std::span<Value> values,
                        std::span<const double> reals = {},
                        std::pmr::memory_resource* arena = nullptr);

  Value(const Value& other) : type_(other.type_), bits_(other.bits_) {
    if (HeapObject* heap_object = ref_counted_object()) ++heap_object->reference_count_;
  }
  Value(Value&& other) noexcept
      : type_(std::exchange(other.type_, ValueType::kBoolean)), bits_(other.bits_) {}
  Value& operator=(Value other) noexcept {
    std::swap(type_, other.type_);
    std::swap(bits_, other.bits_);
    return *this;
  }
  ~Value() {
    if (HeapObject* heap_object = ref_counted_object();
        heap_object != nullptr && --heap_object->reference_count_ == 0) {
      FreeObject(heap_object);
    }
  }

  ValueType type() const { return type_; }
  int64_t bits() const { return bits_; }
  bool boolean() const { return bits_ != 0; }
  int64_t integer() const { return bits_; }
  double real() const { return std::bit_cast<double>(bits_); }
  const HeapObject& object() const { return *std::bit_cast<const HeapObject*>(bits_); }
  const image::Texture& texture() const { return *std::bit_cast<const image::Texture*>(bits_); }
  math::Vector3 point() const {
    return {object().reals()[0], object().reals()[1], object().reals()[2]};
  }

 private:
  HeapObject* ref_counted_object() const {
    auto* const heap_object = std::bit_cast<HeapObject*>(bits_);
    return IsHeapType(type_) && heap_object->reference_count_ != HeapObject::kFrozen ? heap_object
                                                                                     : nullptr;
  }
  static void FreeObject(HeapObject* heap_object);

  ValueType type_ = ValueType::kBoolean;
  int64_t bits_ = 0;
};

inline std::span<const Value> HeapObject::values() const {
  return {reinterpret_cast<const Value*>(this + 1), value_count_};
}

inline std::span<const double> HeapObject::reals() const {
  return {reinterpret_cast<const double*>(values().data() + value_count_), real_count_};
}

}  // namespace tessera::gml
