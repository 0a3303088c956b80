#include "common/gml/vm/value.h"

#include <absl/container/inlined_vector.h>
#include <tbb/scalable_allocator.h>

#include <array>
#include <memory>

namespace tessera::gml {

size_t HeapObject::size_bytes() const {
  return sizeof(HeapObject) + values().size_bytes() + reals().size_bytes();
}

Value Value::FromPoint(math::Vector3 point) {
  return Allocate(ValueType::kPoint, 0, {}, std::array{point.x, point.y, point.z});
}

Value Value::Allocate(ValueType type, uint32_t tag, std::span<Value> values,
                      std::span<const double> reals, std::pmr::memory_resource* arena) {
  const size_t size_bytes = sizeof(HeapObject) + values.size_bytes() + reals.size_bytes();
  const bool is_frozen = arena != nullptr;
  if (!is_frozen) HeapObject::live_bytes_ += static_cast<int64_t>(size_bytes);

  // Unlike malloc, this allocator adds no header to each of a scene's millions of small objects.
  auto* const heap_object =
      new (is_frozen ? arena->allocate(size_bytes, alignof(Value))
                     : tbb::scalable_allocator<char>().allocate(size_bytes)) HeapObject;
  heap_object->reference_count_ = is_frozen ? HeapObject::kFrozen : 1;
  heap_object->tag_ = tag;
  heap_object->value_count_ = values.size();
  heap_object->real_count_ = reals.size();
  std::uninitialized_move_n(values.data(), values.size(),
                            const_cast<Value*>(heap_object->values().data()));
  std::uninitialized_copy_n(reals.data(), reals.size(),
                            const_cast<double*>(heap_object->reals().data()));
  return {type, std::bit_cast<int64_t>(heap_object)};
}

// Iterative, because recursion over a million nested arrays would overflow the stack.
void Value::FreeObject(HeapObject* heap_object) {
  absl::InlinedVector<HeapObject*, 16> unreferenced = {heap_object};
  while (!unreferenced.empty()) {
    heap_object = unreferenced.back();
    unreferenced.pop_back();
    for (const Value& value : heap_object->values()) {
      HeapObject* const child = value.ref_counted_object();
      if (child != nullptr && --child->reference_count_ == 0) unreferenced.push_back(child);
    }
    HeapObject::live_bytes_ -= static_cast<int64_t>(heap_object->size_bytes());
    scalable_free(heap_object);
  }
}

}  // namespace tessera::gml
