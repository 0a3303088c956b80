#pragma once

#include <absl/container/flat_hash_map.h>

#include <cstddef>
#include <cstdint>
#include <span>
#include <vector>

#include "common/gml/vm/value.h"

namespace tessera::gml {

// Traverses heap objects in post-order without recursion, and visits a shared object only once.
class HeapTraverser {
 public:
  // `get_children(value)` returns the values to visit before `value`. `visit(value, indices)`
  // receives the indices of those that are heap objects, and returns the index of `value`. Returns
  // the index of `root`.
  template <typename GetChildValues, typename Visit>
  uint32_t Traverse(const Value& root, GetChildValues get_children, Visit visit) {
    PushValue(root);
    while (!stack_.empty()) {
      StackEntry& top = stack_.back();
      if (const std::span<const Value> children = get_children(*top.value);
          top.next_child < children.size()) {
        PushValue(children[top.next_child++]);
        continue;
      }
      const uint32_t index = visit(*top.value, std::span(indices_).subspan(top.indices_begin));
      if (top.value->object().is_shared()) shared_indices_[&top.value->object()] = index;
      indices_.resize(top.indices_begin);
      indices_.push_back(index);
      stack_.pop_back();
    }
    const uint32_t root_index = indices_.back();
    indices_.clear();
    return root_index;
  }

 private:
  struct StackEntry {
    const Value* value;
    size_t indices_begin;  // the offset in `indices_` of its children's indices
    size_t next_child = 0;
  };

  void PushValue(const Value& value) {
    if (!IsHeapType(value.type())) return;
    const auto found =
        value.object().is_shared() ? shared_indices_.find(&value.object()) : shared_indices_.end();
    if (found == shared_indices_.end()) {
      stack_.push_back({&value, indices_.size()});
    } else {
      indices_.push_back(found->second);
    }
  }

  absl::flat_hash_map<const HeapObject*, uint32_t> shared_indices_;
  std::vector<StackEntry> stack_;
  std::vector<uint32_t> indices_;
};

}  // namespace tessera::gml
