#include "worker/shader/program_cache.h"

#include <bit>
#include <utility>
#include <vector>

#include "common/base/sha256.h"

namespace tessera::shader {
namespace {

// Hashes the values and code that are reachable from a closure group. They are indexed in traversal
// order, so the digest does not depend on the rest of the scene.
class ClosureGroupHasher {
 public:
  ClosureGroupHasher(const ClosureGroup& group, const scene::Scene& scene)
      : functions_(scene.shaders.functions) {
    hash_input_.push_back(static_cast<int64_t>(scene.shaders[group.front()].kind));
    for (const uint32_t shader_index : group) AddValue(scene.shaders[shader_index].closure);
    for (size_t next = 0; next < objects_.size();) AddObject(*objects_[next++]);
    for (size_t next = 0; next < reachable_functions_.size();)
      AddFunction(functions_[reachable_functions_[next++]]);
    hasher_.Update(
        {reinterpret_cast<const char*>(hash_input_.data()), hash_input_.size() * sizeof(int64_t)});
  }

  std::string Finish() { return hasher_.Finish(); }

 private:
  // A program points to its textures, so both their addresses and their contents are hashed.
  void AddValue(const gml::Value& value) {
    if (value.type() == gml::ValueType::kTexture) hasher_.Update(value.texture().digest);
    int64_t bits = value.bits();
    if (gml::IsHeapType(value.type())) {
      const auto [entry, is_new] = object_indices_.try_emplace(bits, objects_.size());
      if (is_new) objects_.push_back(&value);
      bits = entry->second;
    }
    hash_input_.insert(hash_input_.end(), {static_cast<int64_t>(value.type()), bits});
  }

  void AddFunctionIndex(int64_t function) {
    const auto [entry, is_new] =
        function_indices_.try_emplace(function, reachable_functions_.size());
    if (is_new) reachable_functions_.push_back(function);
    hash_input_.push_back(entry->second);
  }

  void AddObject(const gml::Value& value) {
    if (value.type() == gml::ValueType::kClosure) AddFunctionIndex(value.object().tag());
    hash_input_.push_back(std::ssize(value.object().values()));
    for (const gml::Value& child : value.object().values()) AddValue(child);
    for (const double real : value.object().reals())
      hash_input_.push_back(std::bit_cast<int64_t>(real));
  }

  void AddFunction(const gml::Function& function) {
    hash_input_.insert(hash_input_.end(),
                       {std::ssize(function.captures), std::ssize(function.code)});
    for (const auto& [is_captured, index] : function.captures) {
      hash_input_.push_back(is_captured ? ~int64_t{index} : index);
    }
    for (const auto& [opcode, source_offset, operand] : function.code) {
      hash_input_.push_back(static_cast<int64_t>(opcode));
      if (opcode == gml::Opcode::kClosure) {
        AddFunctionIndex(operand);
      } else {
        AddValue(
            {opcode == gml::Opcode::kTexture ? gml::ValueType::kTexture : gml::ValueType::kInteger,
             operand});
      }
    }
  }

  const gml::FunctionTable& functions_;
  Sha256Hasher hasher_;
  std::vector<int64_t> hash_input_;
  std::vector<const gml::Value*> objects_;
  std::vector<int64_t> reachable_functions_;
  absl::flat_hash_map<int64_t, int64_t> object_indices_;
  absl::flat_hash_map<int64_t, int64_t> function_indices_;
};

}  // namespace

std::shared_ptr<const CompiledShader> ShaderProgramCache::FindOrCompile(
    const ClosureGroup& group, const scene::Scene& scene,
    absl::FunctionRef<CompiledShader()> compile) {
  // Hashing a larger group would take longer than compiling it.
  constexpr size_t kMaxCachedGroupSize = 256;
  if (group.size() > kMaxCachedGroupSize) return std::make_shared<const CompiledShader>(compile());
  const std::string digest = ClosureGroupHasher(group, scene).Finish();
  {
    const absl::MutexLock lock(&mutex_);
    if (auto entry = previous_generation_.extract(digest)) {
      current_generation_.insert(std::move(entry));
    }
    if (const auto found = current_generation_.find(digest); found != current_generation_.end()) {
      return found->second;
    }
  }
  auto compiled = std::make_shared<const CompiledShader>(compile());
  const absl::MutexLock lock(&mutex_);
  return current_generation_[digest] = compiled;
}

void ShaderProgramCache::BeginScene() {
  // Large enough for several jobs to alternate.
  constexpr int kScenesPerGeneration = 8;
  const absl::MutexLock lock(&mutex_);
  if (++scene_count_ % kScenesPerGeneration == 0) {
    previous_generation_ = std::exchange(current_generation_, {});
  }
}

}  // namespace tessera::shader
