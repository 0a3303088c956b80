#pragma once

#include <absl/container/flat_hash_map.h>

#include <algorithm>
#include <bit>
#include <cstdint>
#include <memory>
#include <span>
#include <vector>

#include "common/gml/heap_traverser.h"
#include "common/gml/vm/interpreter.h"
#include "common/gml/vm/scene_operators.h"
#include "common/scene/scene.h"

namespace tessera::gml {

// Copies closures into a scene, with the heap objects, functions and textures that they reference.
class ShaderSetBuilder {
 public:
  ShaderSetBuilder(const FunctionTable& functions, FrameTime frame_time, const proto::Gamma& gamma,
                   scene::Scene& scene)
      : functions_(functions),
        frame_time_(frame_time),
        gamma_(gamma),
        shaders_(scene.shaders),
        textures_(scene.textures) {}

  // Returns the shader index of `closure`, which is an operand of the solid or light `user`.
  uint32_t AddShader(const Value& closure, ShaderKind kind, const Value& user) {
    const uint32_t object_index =
        traverser_.Traverse(closure, GetReadableValues,
                            [this](const Value& value, std::span<const uint32_t> child_indices) {
                              shaders_.heap_objects.push_back(FreezeObject(value, child_indices));
                              return shaders_.heap_objects.size() - 1;
                            });
    constexpr uint32_t kNoShader = -1;
    shader_by_object_.resize(shaders_.heap_objects.size(), kNoShader);
    uint32_t& shader_index = shader_by_object_[object_index];
    // A mesh shares no shader with earlier solids, since `use_offset` is its only source position.
    const bool is_mesh = user.type() == ValueType::kSolid && GetSolidType(user) == SolidType::kMesh;
    if (is_mesh || shader_index == kNoShader || shaders_.closures[shader_index].kind != kind) {
      shader_index = shaders_.size();
      shaders_.closures.push_back({object_index, kind, GetSourceOffset(user)});
    }
    return shader_index;
  }

  // Completes the set. Call it once, after the last AddShader.
  void LinkFunctions() {
    // Linking can append functions. That moves their code vectors, but not the instructions.
    for (size_t next = 0; next < shaders_.functions.size();) {
      for (Instruction& instruction : std::span(shaders_.functions[next++].code)) {
        LinkInstruction(instruction);
      }
    }
    ClearExternalCaptures();
  }

 private:
  // No operator reads the contents of a solid or a light, so a shader gets an empty placeholder.
  static std::span<const Value> GetReadableValues(const Value& value) {
    const bool is_readable =
        value.type() == ValueType::kArray || value.type() == ValueType::kClosure;
    return is_readable ? value.object().values() : std::span<const Value>();
  }

  // Copies `value` into the arena. `child_indices` are the indices of its children's copies.
  Value FreezeObject(const Value& value, std::span<const uint32_t> child_indices) {
    auto child_index = child_indices.begin();
    frozen_values_.clear();
    for (const Value& child : GetReadableValues(value)) {
      frozen_values_.push_back(IsHeapType(child.type()) ? shaders_.heap_objects[*child_index++]
                                                        : child);
      if (child.type() == ValueType::kTexture) frozen_values_.back() = AddTexture(child);
    }
    return Value::Allocate(
        value.type(), value.type() == ValueType::kClosure ? AddFunction(value.object().tag()) : 0,
        frozen_values_,
        value.type() == ValueType::kPoint ? value.object().reals() : std::span<const double>(),
        shaders_.arena.get());
  }

  // Returns the index in the scene of the program's function `program_index`.
  uint32_t AddFunction(uint32_t program_index) {
    const auto [entry, is_new] =
        function_indices_.try_emplace(program_index, shaders_.functions.size());
    if (is_new) shaders_.functions.push_back(functions_[program_index]);
    return entry->second;
  }

  // Returns the variant of `texture` for the scene's gamma.
  Value AddTexture(const Value& texture) {
    const auto [entry, is_new] = texture_variants_.try_emplace(texture.bits());
    if (is_new) entry->second = textures_.emplace_back(texture.texture().GetVariant(gamma_)).get();
    return {ValueType::kTexture, std::bit_cast<int64_t>(entry->second)};
  }

  // `frame` and `time` become literals, so a scene depends on them only if a shader uses them.
  void LinkInstruction(Instruction& instruction) {
    using enum Opcode;
    const auto [opcode, source_offset, operand] = instruction;
    if (opcode == kClosure) instruction.operand = AddFunction(operand);
    if (opcode == kTexture) instruction.operand = AddTexture({ValueType::kTexture, operand}).bits();
    if (opcode == kFrame) instruction = {kInteger, source_offset, frame_time_.frame};
    if (opcode == kTime)
      instruction = {kReal, source_offset, Value::FromReal(frame_time_.time).bits()};
  }

  // A function's captures are slot and capture indices of its enclosing function, and only kClosure
  // reads them. If the enclosing function is not in the scene, they are set to 0, so that its other
  // bindings do not affect the scene's digest.
  void ClearExternalCaptures() {
    std::vector<bool> is_nested(shaders_.functions.size());
    for (const Function& function : shaders_.functions) {
      for (const Instruction& instruction : function.code) {
        if (instruction.opcode == Opcode::kClosure) is_nested[instruction.operand] = true;
      }
    }
    for (size_t index = 0; index < is_nested.size(); ++index) {
      if (!is_nested[index]) std::ranges::fill(shaders_.functions[index].captures, VariableRef{});
    }
  }

  const FunctionTable& functions_;
  const FrameTime frame_time_;
  const proto::Gamma& gamma_;
  scene::ShaderSet& shaders_;
  std::vector<std::shared_ptr<const image::Texture>>& textures_;
  HeapTraverser traverser_;
  absl::flat_hash_map<uint32_t, uint32_t> function_indices_;
  absl::flat_hash_map<int64_t, const image::Texture*> texture_variants_;
  std::vector<uint32_t> shader_by_object_;
  std::vector<Value> frozen_values_;
};

}  // namespace tessera::gml
