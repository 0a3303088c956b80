// GML values whose numbers are nodes of a ShaderIr.
#pragma once

#include <absl/container/flat_hash_map.h>

#include <array>
#include <deque>
#include <optional>
#include <span>
#include <vector>

#include "common/gml/vm/value.h"
#include "worker/shader/ir.h"

namespace tessera::shader {

struct SymbolicAggregate;

struct SymbolicValue {
  gml::ValueType type{};
  // Set if the value is one of two that a select cannot merge, such as different closures. Then
  // `type` is unused, the first node is the condition, and `aggregate` contains the alternatives.
  bool is_choice = false;
  // One for a boolean or a number, three for a point.
  std::array<NodeId, 3> nodes{};
  int64_t texture_bits = 0;  // the bits of a texture value
  // An array or a closure has exactly one of these two.
  const gml::HeapObject* concrete_object = nullptr;
  const SymbolicAggregate* aggregate = nullptr;

  uint32_t tag() const;
  size_t size() const;
  bool operator==(const SymbolicValue&) const = default;
};

struct SymbolicAggregate {
  uint32_t tag;
  std::vector<SymbolicValue> values;
};

inline uint32_t SymbolicValue::tag() const {
  return concrete_object != nullptr ? concrete_object->tag() : aggregate->tag;
}
inline size_t SymbolicValue::size() const {
  return concrete_object != nullptr ? concrete_object->values().size() : aggregate->values.size();
}

// Returns the number of SymbolicValue::nodes that a value of `type` uses.
inline int GetComponentCount(gml::ValueType type) {
  if (type == gml::ValueType::kPoint) return 3;
  return type <= gml::ValueType::kReal ? 1 : 0;
}

// Returns the bits of component `index` of `value`.
int64_t GetComponentBits(const gml::Value& value, int index);

// Creates symbolic values, and owns their aggregates.
class SymbolicHeap {
 public:
  explicit SymbolicHeap(ShaderIr& ir) : ir_(ir) {}

  // The heap objects of `value` must outlive this.
  SymbolicValue MakeConstant(const gml::Value& value);
  SymbolicValue MakeAggregate(gml::ValueType type, uint32_t tag,
                              std::span<const SymbolicValue> values);
  // Returns an element of an array, or a capture of a closure.
  SymbolicValue GetElement(const SymbolicValue& container, size_t index);
  // As GetElement, for an `index` that is not constant. `array` must not be empty, and the caller
  // checks the range of `index`.
  SymbolicValue GetDynamicElement(const SymbolicValue& array, NodeId index);
  SymbolicValue MergeValues(NodeId condition, const SymbolicValue& true_value,
                            const SymbolicValue& false_value);

  // Returns the number of values copied and merged so far.
  size_t work_count() const { return work_count_; }

 private:
  using ComponentTables = std::array<LookupTable, 3>;

  // Returns nullopt unless all elements of `array` are constants of one type.
  std::optional<ComponentTables> BuildLookupTables(const SymbolicValue& array);

  ShaderIr& ir_;
  size_t work_count_ = 0;
  std::deque<SymbolicAggregate> aggregates_;
  absl::flat_hash_map<std::pair<const gml::HeapObject*, const SymbolicAggregate*>,
                      std::optional<ComponentTables>>
      tables_;
};

}  // namespace tessera::shader
