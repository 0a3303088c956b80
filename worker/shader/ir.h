// The intermediate representation of a shader after its calls, stack and data structures have been
// evaluated away: a list of operations on untyped 64-bit values, in SSA form.
//
// Both arms of a branch are in the list, and selects merge their results. Each arm is a region,
// which may be skipped if no shading point takes it, so its nodes are defined only for the points
// that do.
#pragma once

#include <absl/container/flat_hash_map.h>

#include <array>
#include <cstdint>
#include <optional>
#include <span>
#include <tuple>
#include <vector>

#include "common/gml/vm/bytecode.h"
#include "worker/shader/instruction.h"

namespace tessera::shader {

using NodeId = uint32_t;

struct IrNode {
  IrOpcode opcode;
  gml::Opcode arithmetic_op{};
  // Unused operands are ShaderIr::kFalse.
  std::array<NodeId, 3> operands{};
  int64_t immediate = 0;  // the bits of a constant, or of the texture for kTexel
  TexelChannel channel;   // for kTexel
  LookupTable table;
  // Whether the value depends on the shading point.
  bool is_varying = false;
};

// Folds constants and eliminates common subexpressions as nodes are added.
class ShaderIr {
 public:
  static constexpr NodeId kFalse = 0;
  static constexpr NodeId kTrue = 1;
  static NodeId GetInputNode(IrInput input) { return 2 + static_cast<NodeId>(input); }

  ShaderIr();

  NodeId AddConstant(int64_t bits);
  // `operands` are laid out as gml::OperandBits. Also adds a fallback for the points at which they
  // are outside the domain of `op`.
  NodeId AddArithmetic(gml::Opcode op, const std::array<NodeId, 3>& operands);
  NodeId AddLessThan(NodeId a, NodeId b) { return AddArithmetic(gml::Opcode::kLessi, {a, b, b}); }
  NodeId AddTexelFetch(int64_t texture_bits, TexelChannel channel, NodeId u, NodeId v);
  NodeId AddSelect(NodeId condition, NodeId true_value, NodeId false_value);
  LookupTable AddTable(std::span<const int64_t> values);
  // If `index` is out of range, the result is an unspecified element of `table`.
  NodeId AddLookup(LookupTable table, NodeId index);
  // Falls back to the interpreter at the points of the current region where `condition` is true.
  void AddFallback(NodeId condition);

  void BeginRegion(NodeId condition, bool active_value);
  void EndRegion();

  std::optional<int64_t> GetConstantValue(NodeId node) const;
  bool has_fallback() const { return has_fallback_; }
  const std::vector<IrNode>& nodes() const { return nodes_; }
  const std::vector<int64_t>& table_data() const { return table_data_; }

 private:
  struct Region {
    NodeId begin_node;
    NodeId active_mask;
  };
  // A node, and the region in which it was added.
  struct InternedNode {
    NodeId node;
    size_t region_depth;
    NodeId region_begin;
  };

  NodeId AppendNode(IrNode node);
  NodeId InternNode(const IrNode& node);
  NodeId AddUncheckedArithmetic(gml::Opcode op, const std::array<NodeId, 3>& operands);

  std::vector<IrNode> nodes_;
  std::vector<int64_t> table_data_;
  std::vector<Region> open_regions_ = {{kTrue, kTrue}};
  absl::flat_hash_map<int64_t, NodeId> constants_;
  absl::flat_hash_map<
      std::tuple<IrOpcode, gml::Opcode, std::array<NodeId, 3>, uint32_t, int64_t, uint8_t, bool>,
      InternedNode>
      interned_nodes_;
  bool has_fallback_ = false;
};

// One node for each output of the shader's material type (kernel/material.h).
using OutputNodes = std::vector<NodeId>;

}  // namespace tessera::shader
