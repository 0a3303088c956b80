// The instructions of a shader program, as plain data that every device reads.
#pragma once

#include <cstdint>

#include "common/base/array.h"
#include "common/gml/vm/bytecode.h"
#include "common/image/texture_view.h"

namespace tessera::shader {

// kClosureIndex selects a closure of the group (closure_group.h). The others are the members of
// gml::ShaderArguments.
enum class IrInput : uint8_t { kFace, kU, kV, kW, kClosureIndex, kSurfaceU, kSurfaceV };
inline constexpr int kInputCount = 7;

enum class IrOpcode : uint8_t {
  kConstant,
  kInput,
  kArithmetic,   // GML arithmetic
  kSelect,       // condition, true value, false value
  kLookup,       // index
  kTexel,        // u, v
  kFallback,     // where the operand is true, the GML interpreter must compute the outputs
  kBeginRegion,  // the operand is true for the points that take this arm
  kEndRegion,
};

// A range of ShaderIr::table_data().
struct LookupTable {
  uint32_t offset = 0;
  uint32_t size = 0;
};

// What a kTexel node reads from its texture.
struct TexelChannel {
  uint8_t index = 0;
  bool is_raw = false;  // not decoded by the texture's gamma
};

// A register or a constant. The inputs are the first registers.
struct Operand {
  uint32_t index = 0;
  bool is_constant = true;
};

struct ShaderInstruction {
  IrOpcode opcode;
  gml::Opcode arithmetic_op;
  Array<Operand, 3> operands;
  // A register index. For kBeginRegion, the index of the first instruction after the region.
  uint32_t destination;
  LookupTable table;
  TexelChannel channel;
  const image::TextureView* texture;
};

}  // namespace tessera::shader
