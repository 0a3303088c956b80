#include "worker/shader/ir.h"

#include <algorithm>

#include "common/gml/vm/scalar_arithmetic.h"

namespace tessera::shader {

ShaderIr::ShaderIr() {
  AddConstant(gml::Value::FromBoolean(false).bits());
  AddConstant(gml::Value::FromBoolean(true).bits());
  for (const IrInput input : {IrInput::kFace, IrInput::kU, IrInput::kV, IrInput::kW,
                              IrInput::kClosureIndex, IrInput::kSurfaceU, IrInput::kSurfaceV}) {
    nodes_.push_back({.opcode = IrOpcode::kInput, .is_varying = input != IrInput::kClosureIndex});
  }
}

NodeId ShaderIr::AddConstant(int64_t bits) {
  const auto [entry, is_new] = constants_.try_emplace(bits, nodes_.size());
  if (is_new) nodes_.push_back({.opcode = IrOpcode::kConstant, .immediate = bits});
  return entry->second;
}

NodeId ShaderIr::AddArithmetic(gml::Opcode op, const std::array<NodeId, 3>& operands) {
  if (const std::optional<gml::Opcode> domain_test = gml::GetDomainErrorTest(op)) {
    AddFallback(
        AddUncheckedArithmetic(*domain_test, {operands.back(), AddConstant(0), AddConstant(0)}));
  }
  return AddUncheckedArithmetic(op, operands);
}

NodeId ShaderIr::AddUncheckedArithmetic(gml::Opcode op, const std::array<NodeId, 3>& operands) {
  gml::OperandBits values;
  for (size_t i = 0; i < values.size(); ++i) {
    if (!GetConstantValue(operands[i])) return InternNode({IrOpcode::kArithmetic, op, operands});
    values[i] = nodes_[operands[i]].immediate;
  }
  return AddConstant(gml::EvaluateArithmetic(op, values).value_or(0));
}

NodeId ShaderIr::AddTexelFetch(int64_t texture_bits, TexelChannel channel, NodeId u, NodeId v) {
  return InternNode({.opcode = IrOpcode::kTexel,
                     .operands = {u, v},
                     .immediate = texture_bits,
                     .channel = channel});
}

NodeId ShaderIr::AddSelect(NodeId condition, NodeId true_value, NodeId false_value) {
  if (const std::optional<int64_t> constant = GetConstantValue(condition)) {
    return *constant != 0 ? true_value : false_value;
  }
  if (true_value == false_value) return true_value;
  if (true_value == kTrue && false_value == kFalse) return condition;
  return InternNode(
      {.opcode = IrOpcode::kSelect, .operands = {condition, true_value, false_value}});
}

LookupTable ShaderIr::AddTable(std::span<const int64_t> values) {
  const LookupTable table = {static_cast<uint32_t>(table_data_.size()),
                             static_cast<uint32_t>(values.size())};
  table_data_.insert(table_data_.end(), values.begin(), values.end());
  return table;
}

NodeId ShaderIr::AddLookup(LookupTable table, NodeId index) {
  return InternNode({.opcode = IrOpcode::kLookup, .operands = {index}, .table = table});
}

void ShaderIr::AddFallback(NodeId condition) {
  const NodeId mask = AddSelect(condition, open_regions_.back().active_mask, kFalse);
  if (mask == kFalse) return;
  InternNode({.opcode = IrOpcode::kFallback, .operands = {mask}});
  has_fallback_ = true;
}

void ShaderIr::BeginRegion(NodeId condition, bool active_value) {
  const NodeId outer_mask = open_regions_.back().active_mask;
  const NodeId mask = active_value ? AddSelect(condition, outer_mask, kFalse)
                                   : AddSelect(condition, kFalse, outer_mask);
  open_regions_.push_back(
      {AppendNode({.opcode = IrOpcode::kBeginRegion, .operands = {mask}}), mask});
}

void ShaderIr::EndRegion() {
  AppendNode({IrOpcode::kEndRegion});
  open_regions_.pop_back();
}

std::optional<int64_t> ShaderIr::GetConstantValue(NodeId node) const {
  if (nodes_[node].opcode != IrOpcode::kConstant) return std::nullopt;
  return nodes_[node].immediate;
}

NodeId ShaderIr::AppendNode(IrNode node) {
  node.is_varying =
      std::ranges::any_of(node.operands, [&](NodeId id) { return nodes_[id].is_varying; });
  nodes_.push_back(node);
  return nodes_.size() - 1;
}

NodeId ShaderIr::InternNode(const IrNode& node) {
  const auto [entry, is_new] = interned_nodes_.try_emplace(
      {node.opcode, node.arithmetic_op, node.operands, node.table.offset, node.immediate,
       node.channel.index, node.channel.is_raw});
  InternedNode& interned = entry->second;
  if (is_new || interned.region_depth >= open_regions_.size() ||
      open_regions_[interned.region_depth].begin_node != interned.region_begin) {
    interned = {AppendNode(node), open_regions_.size() - 1, open_regions_.back().begin_node};
  }
  return interned.node;
}

}  // namespace tessera::shader
