// Shaders that differ only in the numbers that they capture form a closure group, which is compiled
// once. A scene with a different color for each of a million spheres has one group.
#pragma once

#include <cstdint>
#include <vector>

#include "common/scene/scene.h"
#include "worker/shader/symbolic_value.h"

namespace tessera::shader {

// Shader indices.
using ClosureGroup = std::vector<uint32_t>;

std::vector<ClosureGroup> GroupClosures(const scene::Scene& scene);

// Returns a closure whose captured numbers are those of the element of `group` that
// IrInput::kClosureIndex selects.
SymbolicValue MakeSymbolicClosure(const ClosureGroup& group, const scene::Scene& scene,
                                  ShaderIr& ir, SymbolicHeap& heap);

}  // namespace tessera::shader
