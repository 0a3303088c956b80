// The compiled form of a program. Names are resolved to slots, and a closure captures only the
// values that it uses.
//
// All jumps are forward: every loop in GML is a call.
#pragma once

#include <cstdint>
#include <vector>

#include "common/base/status.h"

namespace tessera::gml {

// A byte offset in the concatenation of all the source files of a program.
using SourceOffset = uint32_t;

// The index of an interned name or string literal in a program's SymbolTable.
using Symbol = uint32_t;

// The enumerator values are part of the wire format.
enum class Opcode : uint8_t {
  // Emitted for literals, names and brackets. Each comment describes the instruction's operand.
  kBoolean,   // Value::bits()
  kInteger,   // Value::bits()
  kReal,      // Value::bits()
  kString,    // a Symbol
  kTexture,   // Value::bits()
  kLocal,     // the index of the slot to push
  kCaptured,  // the index of the capture to push
  kBind,      // the index of the slot to pop into
  kUnbound,   // a Symbol; executing it is an error
  kClosure,   // an index in the FunctionTable
  kBeginArray,
  kEndArray,
  // `{ then } { else } if` compiles to: kBranch, then, kJump, else.
  kBranch,  // the index of the first instruction of `else`
  kJump,    // the index of the first instruction after `else`
  kReturn,

  kApply,  // 1 for a tail call
  kIf,     // 1 for a tail call

  // Arithmetic on 64-bit values. See arithmetic-inl.h.
  kAddi,
  kSubi,
  kMuli,
  kDivi,
  kModi,
  kNegi,
  kEqi,
  kLessi,
  kToReal,
  kAddf,
  kSubf,
  kMulf,
  kDivf,
  kNegf,
  kEqf,
  kLessf,
  kFloor,
  kFrac,
  kClampf,
  kSqrt,
  kSin,
  kCos,
  kAsin,
  kAcos,
  kPowf,
  kExpf,
  kLogf,
  kAtan2,
  kNoise,  // its inputs are the three coordinates of a point

  kPoint,
  kGetx,
  kGety,
  kGetz,
  kGet,
  kLength,
  kImage,  // emitted only if no string literal precedes `image`
  kTexel,
  kFrame,
  kTime,

  // Constructors of solids and lights. See scene_operators.h.
  kSphere,
  kCube,
  kCylinder,
  kCone,
  kPlane,
  kUnion,
  kIntersect,
  kDifference,
  kTranslate,
  kScale,
  kUscale,
  kRotatex,
  kRotatey,
  kRotatez,
  kGlass,
  kFinish,
  kPaint,
  kLight,
  kPointlight,
  kSpotlight,
  kCamera,
  kBackground,

  // The interpreter may pause at these instructions.
  kRender,
  kPreview,

  // These take a value of any type, or of more than one.
  kNumberToReal,
  kPrint,

  kAlpha,
  kRawtexel,
  kDimensions,
  kModel,   // emitted only if no string literal precedes `model`
  kColumn,  // emitted only if two string literals do not precede `column`

  // More constructors of solids and lights.
  kMesh,
  kTransform,
  kMaterial,
  kEmission,
  kLabel,
  kEnvironment,
  kLens,
  kOrthographic,
  kPathtracer,
};

inline constexpr int kOpcodeCount = static_cast<int>(Opcode::kPathtracer) + 1;

// Returns `op` minus `first`, to map a range of opcodes to an enum or array in the same order.
inline int GetOpcodeOffset(Opcode op, Opcode first) {
  return static_cast<int>(op) - static_cast<int>(first);
}

inline bool IsArithmetic(Opcode op) { return op >= Opcode::kAddi && op < Opcode::kPoint; }

struct Instruction {
  Opcode opcode;
  SourceOffset source_offset = 0;
  int64_t operand = 0;
};

// Refers to one of a function's slots or captures.
struct VariableRef {
  bool is_captured;
  uint32_t index;
};

struct Function {
  std::vector<Instruction> code;  // ends with kReturn
  // The variables of the enclosing function that a closure of this function copies. Function 0 has
  // none; its closure captures the program's files (file_value.h).
  std::vector<VariableRef> captures;
  uint32_t slot_count = 0;
  SourceOffset source_offset = 0;
  // Whether std.ins defines the function. Diagnostics name the user's code instead.
  bool is_library = false;
};

using FunctionTable = std::vector<Function>;

}  // namespace tessera::gml
