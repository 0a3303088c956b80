#include "worker/shader/symbolic_value.h"

#include <bit>

namespace tessera::shader {

using gml::ValueType;

int64_t GetComponentBits(const gml::Value& value, int index) {
  return value.type() == ValueType::kPoint ? std::bit_cast<int64_t>(value.object().reals()[index])
                                           : value.bits();
}

SymbolicValue SymbolicHeap::MakeConstant(const gml::Value& value) {
  SymbolicValue result = {value.type()};
  for (int i = 0; i < GetComponentCount(value.type()); ++i) {
    result.nodes[i] = ir_.AddConstant(GetComponentBits(value, i));
  }
  if (value.type() == ValueType::kTexture) result.texture_bits = value.bits();
  if (value.type() == ValueType::kArray || value.type() == ValueType::kClosure) {
    result.concrete_object = &value.object();
  }
  return result;
}

SymbolicValue SymbolicHeap::MakeAggregate(ValueType type, uint32_t tag,
                                          std::span<const SymbolicValue> values) {
  work_count_ += values.size();
  aggregates_.push_back({tag, {values.begin(), values.end()}});
  return {.type = type, .aggregate = &aggregates_.back()};
}

SymbolicValue SymbolicHeap::GetElement(const SymbolicValue& container, size_t index) {
  return container.concrete_object != nullptr
             ? MakeConstant(container.concrete_object->values()[index])
             : container.aggregate->values[index];
}

SymbolicValue SymbolicHeap::GetDynamicElement(const SymbolicValue& array, NodeId index) {
  const auto [entry, is_new] = tables_.try_emplace({array.concrete_object, array.aggregate});
  if (is_new) entry->second = BuildLookupTables(array);
  if (const std::optional<ComponentTables> tables = entry->second) {
    SymbolicValue result = {GetElement(array, 0).type};
    for (int i = 0; i < GetComponentCount(result.type); ++i) {
      result.nodes[i] = ir_.AddLookup((*tables)[i], index);
    }
    return result;
  }

  // Otherwise, build a balanced tree of selects.
  std::vector<SymbolicValue> subtrees;
  subtrees.reserve(array.size());
  for (size_t i = 0; i < array.size(); ++i) subtrees.push_back(GetElement(array, i));
  for (int64_t length = 1; length < std::ssize(subtrees); length *= 2) {
    for (int64_t upper = length; upper < std::ssize(subtrees); upper += 2 * length) {
      const NodeId is_lower = ir_.AddLessThan(index, ir_.AddConstant(upper));
      subtrees[upper - length] = MergeValues(is_lower, subtrees[upper - length], subtrees[upper]);
    }
  }
  return subtrees.front();
}

SymbolicValue SymbolicHeap::MergeValues(NodeId condition, const SymbolicValue& true_value,
                                        const SymbolicValue& false_value) {
  ++work_count_;
  if (true_value == false_value) return true_value;
  if (true_value.is_choice || false_value.is_choice || true_value.type != false_value.type ||
      GetComponentCount(true_value.type) == 0) {
    SymbolicValue choice = MakeAggregate({}, 0, std::array{true_value, false_value});
    choice.is_choice = true;
    choice.nodes[0] = condition;
    return choice;
  }
  SymbolicValue merged = {true_value.type};
  for (int i = 0; i < GetComponentCount(true_value.type); ++i) {
    merged.nodes[i] = ir_.AddSelect(condition, true_value.nodes[i], false_value.nodes[i]);
  }
  return merged;
}

std::optional<SymbolicHeap::ComponentTables> SymbolicHeap::BuildLookupTables(
    const SymbolicValue& array) {
  const ValueType type = GetElement(array, 0).type;
  if (GetComponentCount(type) == 0) return std::nullopt;
  std::array<std::vector<int64_t>, 3> columns;
  for (size_t row = 0; row < array.size(); ++row) {
    const SymbolicValue element = GetElement(array, row);
    if (element.is_choice || element.type != type) return std::nullopt;
    for (int i = 0; i < GetComponentCount(type); ++i) {
      const std::optional<int64_t> bits = ir_.GetConstantValue(element.nodes[i]);
      if (!bits) return std::nullopt;
      columns[i].push_back(*bits);
    }
  }
  ComponentTables tables;
  for (int i = 0; i < GetComponentCount(type); ++i) tables[i] = ir_.AddTable(columns[i]);
  return tables;
}

}  // namespace tessera::shader
