#include "worker/accel/solid/prototype_keys.h"

#include <algorithm>
#include <array>
#include <cstring>
#include <utility>

#include "common/base/sha256.h"

namespace tessera::accel {
namespace {

using scene::CsgNodeType;

// Hashes the bytes of small values in large blocks, which is several times faster.
class ValueHasher {
 public:
  template <typename T>
  void Add(const T& value) {
    if (size_ + sizeof(T) > buffer_.size()) Flush();
    std::memcpy(&buffer_[size_], &value, sizeof(T));
    size_ += sizeof(T);
  }

  void AddDigest(const std::string& digest) {
    Flush();
    hasher_.Update(digest);
  }

  std::string Finish() {
    Flush();
    return hasher_.Finish();
  }

 private:
  void Flush() { hasher_.Update({buffer_.data(), std::exchange(size_, 0)}); }

  Sha256Hasher hasher_;
  std::array<char, 4096> buffer_;
  size_t size_ = 0;
};

// A prototype has the values of transforms and dielectrics. It refers to everything else by the
// scene's indices.
void HashNode(const CompiledScene& compiled, uint32_t node_index, ValueHasher& hasher) {
  const scene::Scene& scene = *compiled.scene;
  const scene::CsgNode& node = scene.csg_nodes[node_index];
  hasher.Add(node.type);
  if (!scene.id_offsets.empty()) hasher.Add(scene.id_offsets[node_index]);
  if (node.type == CsgNodeType::kTransformed) {
    hasher.Add(scene.transforms[node.second_operand].ToElements());
  } else if (node.type == CsgNodeType::kGlass) {
    hasher.Add(scene.dielectrics[node.second_operand]);
  } else if (IsModifier(node.type)) {
    hasher.Add(node.second_operand);
  } else if (IsPrimitive(node.type)) {
    const int32_t program_index = compiled.shaders.bindings[node.first_operand].program_index;
    hasher.Add(node.first_operand);
    hasher.Add(program_index == kernel::ShaderBinding::kConstant);
  }
  if (GetChildren(node).empty()) hasher.Add(node_index);
}

}  // namespace

std::vector<PrototypeKey> ComputePrototypeKeys(const CompiledScene& compiled,
                                               const CsgSource& source,
                                               std::span<const uint32_t> instanced_nodes,
                                               bool always_needs_uv, const std::stop_token& stop) {
  // These take the place of a node's type.
  constexpr uint8_t kInstanceTag = 0xFE;
  constexpr uint8_t kTrianglesTag = 0xFF;
  std::vector<PrototypeKey> keys;
  std::vector<uint32_t> stack;
  for (const uint32_t root : instanced_nodes) {
    ValueHasher hasher;
    hasher.Add(std::array{always_needs_uv, compiled.scene->id_offsets.empty()});
    size_t primitive_count = 0;
    for (stack = {root}; !stack.empty() && !stop.stop_requested();) {
      const uint32_t node_index = stack.back();
      stack.pop_back();
      const scene::CsgChildren children = GetChildren(compiled.scene->csg_nodes[node_index]);
      if (source.traits[node_index].is_all_triangles) {
        hasher.Add(kTrianglesTag);
        hasher.Add(node_index);
      } else if (source.is_instanced[node_index] && node_index != root) {
        const auto child = std::ranges::lower_bound(instanced_nodes, node_index);
        hasher.Add(kInstanceTag);
        hasher.AddDigest(keys[child - instanced_nodes.begin()].digest);
        ++primitive_count;
      } else {
        HashNode(compiled, node_index, hasher);
        for (const uint32_t child : children) stack.push_back(child);
        primitive_count += children.empty() ? 1 : 0;
      }
    }
    keys.push_back({hasher.Finish(), primitive_count});
  }
  return keys;
}

}  // namespace tessera::accel
