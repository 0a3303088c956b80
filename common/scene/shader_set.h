// A scene's shaders, which are GML closures. No other type in a Scene refers to GML.
#pragma once

#include <cstddef>
#include <cstdint>
#include <memory>
#include <memory_resource>
#include <utility>
#include <vector>

#include "common/gml/vm/bytecode.h"
#include "common/gml/vm/interpreter.h"
#include "common/gml/vm/value.h"

namespace tessera::scene {

// Contains only the code and the values that are reachable from `closures`.
struct ShaderSet {
  struct Closure {
    uint32_t object_index;  // into `heap_objects`
    gml::ShaderKind kind;   // determines the shader's arguments and outputs
    // The operator that first uses the closure, for diagnostics. It is not serialized.
    gml::SourceOffset use_offset = 0;
  };

  ShaderSet() = default;
  ShaderSet(const ShaderSet&) = default;
  ShaderSet(ShaderSet&&) = default;
  // Memberwise assignment would free `arena` before the values that point into it.
  ShaderSet& operator=(ShaderSet other) noexcept {
    std::swap(functions, other.functions);
    std::swap(arena, other.arena);
    std::swap(heap_objects, other.heap_objects);
    std::swap(closures, other.closures);
    return *this;
  }

  size_t size() const { return closures.size(); }
  gml::ShaderFunction operator[](size_t shader_index) const {
    return {heap_objects[closures[shader_index].object_index], closures[shader_index].kind};
  }

  gml::FunctionTable functions;
  // Owns the heap objects, which are frozen. Copies of the set share it.
  std::shared_ptr<std::pmr::monotonic_buffer_resource> arena =
      std::make_shared<std::pmr::monotonic_buffer_resource>();
  // Each object is listed after those that it references.
  std::vector<gml::Value> heap_objects;
  std::vector<Closure> closures;
};

}  // namespace tessera::scene
