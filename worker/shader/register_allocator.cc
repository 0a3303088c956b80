#include "worker/shader/register_allocator.h"

#include <algorithm>
#include <limits>
#include <optional>
#include <utility>
#include <vector>

#include "common/gml/vm/value.h"
#include "common/image/texture.h"

namespace tessera::shader {
namespace {

constexpr NodeId kDead = 0;
constexpr NodeId kAlwaysLive = std::numeric_limits<NodeId>::max();

// Returns the approximate cost of `node`, in units of one addition.
int EstimateCost(const IrNode& node) {
  using enum gml::Opcode;
  if (node.opcode == IrOpcode::kLookup || node.opcode == IrOpcode::kTexel) return 6;
  if (node.opcode != IrOpcode::kArithmetic) return node.opcode == IrOpcode::kConstant ? 0 : 1;
  const bool is_division =
      node.arithmetic_op == kDivi || node.arithmetic_op == kModi || node.arithmetic_op == kDivf;
  return is_division || node.arithmetic_op >= kSqrt ? 6 : 1;
}

// Returns the last user of each node, or kDead or kAlwaysLive. A kBeginRegion node is live only if
// its region costs more than the test that skips it.
std::vector<NodeId> FindLastUses(const std::vector<IrNode>& nodes, const OutputNodes& outputs) {
  constexpr int kMinSkippedCost = 6;
  std::vector<NodeId> last_uses(nodes.size(), kDead);
  for (const NodeId output : outputs) last_uses[output] = kAlwaysLive;
  std::vector<int> region_costs = {0};
  for (NodeId id = nodes.size(); id-- > 0;) {
    const IrNode& node = nodes[id];
    if (node.opcode == IrOpcode::kEndRegion) region_costs.push_back(0);
    if (node.opcode == IrOpcode::kFallback) last_uses[id] = kAlwaysLive;
    if (node.opcode == IrOpcode::kBeginRegion) {
      const int cost = region_costs.back();
      region_costs.pop_back();
      region_costs.back() += cost;
      if (cost >= kMinSkippedCost) last_uses[id] = kAlwaysLive;
    }
    if (last_uses[id] == kDead) continue;
    region_costs.back() += EstimateCost(node);
    for (const NodeId operand : node.operands)
      last_uses[operand] = std::max(last_uses[operand], id);
  }
  return last_uses;
}

class RegisterAllocator {
 public:
  RegisterAllocator(const ShaderIr& ir, const OutputNodes& outputs)
      : nodes_(ir.nodes()), last_uses_(FindLastUses(nodes_, outputs)), locations_(nodes_.size()) {
    program_.table_data = ir.table_data();
    for (NodeId id = 0; id < nodes_.size(); ++id) LowerNode(id);
    for (const NodeId output : outputs) program_.outputs.push_back(locations_[output]);
  }

  ShaderProgram TakeProgram() && { return std::move(program_); }

 private:
  void LowerNode(NodeId id) {
    const IrNode& node = nodes_[id];
    const bool is_live = last_uses_[id] != kDead;
    switch (node.opcode) {
      case IrOpcode::kInput:
        locations_[id] = {id - ShaderIr::GetInputNode(IrInput::kFace), false};
        program_.reads_surface_uv |= is_live && id >= ShaderIr::GetInputNode(IrInput::kSurfaceU);
        break;
      case IrOpcode::kConstant:
        if (!is_live) break;
        locations_[id] = {static_cast<uint32_t>(program_.constants.size()), true};
        program_.constants.emplace_back().lanes.fill(node.immediate);
        break;
      case IrOpcode::kBeginRegion:
        open_regions_.push_back(is_live ? std::optional(program_.instructions.size())
                                        : std::nullopt);
        if (is_live) AddInstruction(id);
        break;
      case IrOpcode::kEndRegion:
        if (const std::optional<size_t> begin_index = open_regions_.back()) {
          program_.instructions[*begin_index].destination = program_.instructions.size();
        }
        open_regions_.pop_back();
        break;
      case IrOpcode::kFallback:
        AddInstruction(id);
        break;
      default:
        if (!is_live) break;
        AddInstruction(id);
        locations_[id] = {program_.instructions.back().destination = AllocateRegister(), false};
    }
  }

  void AddInstruction(NodeId id) {
    const IrNode& node = nodes_[id];
    ShaderInstruction& instruction =
        program_.instructions.emplace_back(ShaderInstruction{.opcode = node.opcode,
                                                             .arithmetic_op = node.arithmetic_op,
                                                             .table = node.table,
                                                             .channel = node.channel});
    if (node.opcode == IrOpcode::kTexel) {
      instruction.texture = &gml::Value(gml::ValueType::kTexture, node.immediate).texture().view;
    }
    for (int i = 0; i < 3; ++i) {
      const NodeId operand = node.operands[i];
      instruction.operands[i] = locations_[operand];
      if (last_uses_[operand] == id && !locations_[operand].is_constant) {
        free_registers_.push_back(locations_[operand].index);
        last_uses_[operand] = kDead;  // Prevents a second release if the operand is repeated.
      }
    }
  }

  uint32_t AllocateRegister() {
    if (free_registers_.empty()) return program_.register_count++;
    const uint32_t index = free_registers_.back();
    free_registers_.pop_back();
    return index;
  }

  const std::vector<IrNode>& nodes_;
  std::vector<NodeId> last_uses_;
  std::vector<Operand> locations_;
  std::vector<uint32_t> free_registers_;
  // The index of each open region's kBeginRegion instruction, if it has one.
  std::vector<std::optional<size_t>> open_regions_;
  ShaderProgram program_;
};

}  // namespace

ShaderProgram AllocateRegisters(const ShaderIr& ir, const OutputNodes& outputs) {
  return RegisterAllocator(ir, outputs).TakeProgram();
}

}  // namespace tessera::shader
