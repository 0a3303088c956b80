#include "worker/shader/closure_group.h"

#include <absl/container/flat_hash_map.h>

#include <algorithm>
#include <functional>

namespace tessera::shader {
namespace {

using gml::Value;
using gml::ValueType;

// Lists a closure and the values that it references, breadth first. An array or closure that would
// make the list too long is not expanded, so the closures of a group must share that object.
class ClosureFlattener {
 public:
  struct Entry {
    const Value* value;
    // The index of its first child in the list, or 0 if it is not expanded.
    size_t first_child = 0;
  };

  const std::vector<Entry>& Flatten(const Value& closure) {
    constexpr size_t kMaxEntries = 64;
    entries_ = {{&closure}};
    for (size_t next = 0; next < entries_.size(); ++next) {
      const Value& value = *entries_[next].value;
      if (!IsAggregate(value)) continue;
      const std::span<const Value> children = value.object().values();
      if (next > 0 && entries_.size() + children.size() > kMaxEntries) continue;
      entries_[next].first_child = entries_.size();
      for (const Value& child : children) entries_.push_back({&child});
    }
    return entries_;
  }

  static bool IsAggregate(const Value& value) {
    return value.type() == ValueType::kArray || value.type() == ValueType::kClosure;
  }

 private:
  std::vector<Entry> entries_;
};

// Returns one column for each scalar component of the flattened closure, with its bits in each
// closure of `group`.
std::vector<std::vector<int64_t>> CollectColumns(const ClosureGroup& group,
                                                 const scene::Scene& scene) {
  std::vector<std::vector<int64_t>> columns;
  ClosureFlattener flattener;
  for (const uint32_t shader_index : group) {
    size_t column = 0;
    for (const ClosureFlattener::Entry& entry :
         flattener.Flatten(scene.shaders[shader_index].closure)) {
      for (int i = 0; i < GetComponentCount(entry.value->type()); ++i, ++column) {
        if (column == columns.size()) columns.emplace_back().reserve(group.size());
        columns[column].push_back(GetComponentBits(*entry.value, i));
      }
    }
  }
  return columns;
}

}  // namespace

std::vector<ClosureGroup> GroupClosures(const scene::Scene& scene) {
  std::vector<ClosureGroup> groups;
  absl::flat_hash_map<std::vector<int64_t>, size_t> group_by_structure;
  ClosureFlattener flattener;
  std::vector<int64_t> structure;
  for (uint32_t shader_index = 0; shader_index < scene.shaders.size(); ++shader_index) {
    structure = {static_cast<int64_t>(scene.shaders[shader_index].kind)};
    for (const auto& [value, first_child] :
         flattener.Flatten(scene.shaders[shader_index].closure)) {
      structure.push_back(static_cast<int64_t>(value->type()));
      if (value->type() == ValueType::kTexture) structure.push_back(value->bits());
      if (!ClosureFlattener::IsAggregate(*value)) continue;
      structure.push_back(first_child == 0 ? value->bits() : value->object().tag());
      structure.push_back(std::ssize(value->object().values()));
    }
    const auto [entry, is_new] = group_by_structure.try_emplace(structure, groups.size());
    if (is_new) groups.emplace_back();
    groups[entry->second].push_back(shader_index);
  }
  return groups;
}

SymbolicValue MakeSymbolicClosure(const ClosureGroup& group, const scene::Scene& scene,
                                  ShaderIr& ir, SymbolicHeap& heap) {
  std::vector<std::vector<int64_t>> columns = CollectColumns(group, scene);
  ClosureFlattener flattener;
  const std::vector<ClosureFlattener::Entry>& entries =
      flattener.Flatten(scene.shaders[group.front()].closure);
  std::vector<SymbolicValue> values(entries.size());
  // In reverse order, so that children are complete before their parent.
  for (size_t index = entries.size(); index-- > 0;) {
    const auto& [value, first_child] = entries[index];
    values[index] = first_child == 0
                        ? heap.MakeConstant(*value)
                        : heap.MakeAggregate(value->type(), value->object().tag(),
                                             std::span(values).subspan(
                                                 first_child, value->object().values().size()));
    for (int i = GetComponentCount(value->type()); i-- > 0; columns.pop_back()) {
      const std::vector<int64_t>& column = columns.back();
      if (std::ranges::adjacent_find(column, std::not_equal_to()) == column.end()) continue;
      values[index].nodes[i] =
          ir.AddLookup(ir.AddTable(column), ShaderIr::GetInputNode(IrInput::kClosureIndex));
    }
  }
  return values.front();
}

}  // namespace tessera::shader
