// Lowers a ShaderIr to a ShaderProgram.
#pragma once

#include "worker/shader/ir.h"
#include "worker/shader/program.h"

namespace tessera::shader {

// Returns a program that computes `outputs` and the fallbacks of `ir`. Other nodes are eliminated,
// and a register is reused after the last use of its value.
ShaderProgram AllocateRegisters(const ShaderIr& ir, const OutputNodes& outputs);

}  // namespace tessera::shader
