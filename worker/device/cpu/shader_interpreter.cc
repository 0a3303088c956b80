#include "worker/device/cpu/shader_interpreter.h"

#include <cstddef>
#include <span>

#include "common/gml/vm/arithmetic-inl.h"
#include "common/image/texture_sampling-inl.h"

SIMD_BEGIN_TARGET();
namespace tessera::device::SIMD_NAMESPACE {
namespace {

using namespace simd::SIMD_NAMESPACE;
using gml::SIMD_NAMESPACE::ToBits;
using gml::SIMD_NAMESPACE::UntypedValue;
using shader::IrOpcode;

constexpr int kPointsPerVector = VInt64::kLaneCount;

// Reads an operand's value at each point. A constant has only one vector, which a mask of 0
// selects.
struct OperandReader {
  SIMD_INLINE VInt64 operator[](int point) const {
    return VInt64::Load(values + (point & index_mask));
  }

  const int64_t* values;
  int index_mask;
};

template <typename Wide, typename Narrow>
SIMD_INLINE void LoadInput(const Narrow* source, int count, int64_t* destination) {
  using Tag = hn::ScalableTag<Wide>;
  for (int i = 0; i < count; i += kPointsPerVector) {
    const SimdVector<Wide> wide =
        hn::PromoteTo(Tag(), hn::LoadU(hn::Rebind<Narrow, Tag>(), source + i));
    ToBits(wide).Store(destination + i);
  }
}

SIMD_INLINE void StoreOutput(OperandReader source, int count, float* destination) {
  const hn::Rebind<float, VDouble::Tag> float_tag;
  for (int i = 0; i < count; i += kPointsPerVector) {
    hn::StoreU(hn::DemoteTo(float_tag, BitCast<double>(source[i]).raw), float_tag, destination + i);
  }
}

SIMD_INLINE bool IsTrueAnywhere(OperandReader condition, int count) {
  VInt64 any = 0;
  for (int i = 0; i < count; i += kPointsPerVector) any = any | condition[i];
  return (any != 0).Any();
}

SIMD_INLINE uint64_t GetTruePointBits(OperandReader condition, int count) {
  uint64_t point_bits = 0;
  for (int i = 0; i < count; i += kPointsPerVector)
    point_bits |= uint64_t{(condition[i] != 0).ToBits()} << i;
  return point_bits;
}

// An index that is out of range reads the first entry.
SIMD_INLINE void GatherFromTable(const int64_t* table, int64_t size, OperandReader index, int count,
                                 int64_t* destination) {
  for (int i = 0; i < count; i += kPointsPerVector) {
    const VInt64 safe_index = Select((index[i] > 0) & (index[i] < size), index[i], 0);
    VInt64(hn::GatherIndex(VInt64::Tag(), table, safe_index.raw)).Store(destination + i);
  }
}

}  // namespace

uint64_t ShaderInterpreter::RunProgram(const shader::ShaderProgram& program,
                                       const ShaderInputs& inputs, int count,
                                       ShaderOutputs& outputs) {
  if (registers_.size() < program.register_count) registers_.resize(program.register_count);
  Register* const registers = registers_.data();
  const shader::SplatConstant* const constants = program.constants.data();
  const auto read = [=](shader::Operand operand) {
    return operand.is_constant ? OperandReader{constants[operand.index].lanes.data(), 0}
                               : OperandReader{registers[operand.index].lanes.data(), -1};
  };
  const auto get_input_register = [=](shader::IrInput input) {
    return registers[static_cast<int>(input)].lanes.data();
  };
  LoadInput<int64_t>(inputs.face, count, get_input_register(shader::IrInput::kFace));
  LoadInput<double>(inputs.u, count, get_input_register(shader::IrInput::kU));
  LoadInput<double>(inputs.v, count, get_input_register(shader::IrInput::kV));
  LoadInput<double>(inputs.w, count, get_input_register(shader::IrInput::kW));
  LoadInput<int64_t>(inputs.closure_index, count,
                     get_input_register(shader::IrInput::kClosureIndex));
  if (program.reads_surface_uv) {
    LoadInput<double>(inputs.surface_u, count, get_input_register(shader::IrInput::kSurfaceU));
    LoadInput<double>(inputs.surface_v, count, get_input_register(shader::IrInput::kSurfaceV));
  }

  uint64_t fallback_bits = 0;
  const std::span<const shader::ShaderInstruction> instructions = program.instructions;
  for (size_t next = 0; next < instructions.size();) {
    const shader::ShaderInstruction& instruction = instructions[next++];
    const OperandReader a = read(instruction.operands[0]);
    if (instruction.opcode == IrOpcode::kBeginRegion) {
      if (!IsTrueAnywhere(a, count)) next = instruction.destination;
      continue;
    }
    const OperandReader b = read(instruction.operands[1]);
    const OperandReader c = read(instruction.operands[2]);
    int64_t* const result = registers[instruction.destination].lanes.data();
    if (instruction.opcode == IrOpcode::kArithmetic) {
      gml::SIMD_NAMESPACE::DispatchArithmeticOp(
          instruction.arithmetic_op, [=](auto function) SIMD_LAMBDA {
            for (int i = 0; i < count; i += kPointsPerVector)
              gml::SIMD_NAMESPACE::ApplyArithmeticOp(function, {a[i]}, {b[i]}, {c[i]})
                  .Store(result + i);
          });
    } else if (instruction.opcode == IrOpcode::kSelect) {
      for (int i = 0; i < count; i += kPointsPerVector)
        VInt64(hn::IfVecThenElse(a[i].raw, b[i].raw, c[i].raw)).Store(result + i);
    } else if (instruction.opcode == IrOpcode::kLookup) {
      GatherFromTable(&program.table_data[instruction.table.offset], instruction.table.size, a,
                      count, result);
    } else if (instruction.opcode == IrOpcode::kTexel) {
      for (int i = 0; i < count; i += kPointsPerVector) {
        ToBits(image::SIMD_NAMESPACE::SampleBilinear(
                   *instruction.texture, instruction.channel.index, UntypedValue{a[i]},
                   UntypedValue{b[i]}, instruction.channel.is_raw))
            .Store(result + i);
      }
    } else if (IsTrueAnywhere(a, count)) {
      fallback_bits |= GetTruePointBits(a, count);
    }
  }

  for (size_t output = 0; output < program.outputs.size(); ++output)
    StoreOutput(read(program.outputs[output]), count, outputs[output].data());
  return fallback_bits & (~uint64_t{0} >> (kShaderBatchSize - count));
}

}  // namespace tessera::device::SIMD_NAMESPACE
SIMD_END_TARGET();
