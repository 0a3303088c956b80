#include "common/model/gltf/animation_reader.h"

#include <algorithm>
#include <array>
#include <cstdint>
#include <optional>
#include <set>
#include <string_view>
#include <utility>

namespace tessera::model::gltf {
namespace {

using Path = AnimationChannel::Path;
using Interpolation = AnimationChannel::Interpolation;

// `names` is indexed by the enumerator.
template <typename Enum, size_t kSize>
std::optional<Enum> FindEnumerator(const std::array<const char*, kSize>& names,
                                   std::string_view name) {
  const auto found = std::ranges::find(names, name);
  if (found == names.end()) return std::nullopt;
  return static_cast<Enum>(found - names.begin());
}

// `target_size` is the number of components of the channel's target.
absl::Status ReadSampler(Document& document, const JsonValue& sampler, size_t target_size,
                         AnimationChannel& channel) {
  const std::optional<Interpolation> interpolation = FindEnumerator<Interpolation>(
      std::array{"STEP", "LINEAR", "CUBICSPLINE"}, sampler["interpolation"].GetString("LINEAR"));
  if (!interpolation) return sampler["interpolation"].Fail("is not STEP, LINEAR or CUBICSPLINE");
  channel.interpolation = *interpolation;
  ASSIGN_OR_RETURN(channel.times, document.ReadFloats(sampler["input"], 1));
  if (channel.times.empty() || !std::ranges::is_sorted(channel.times)) {
    return sampler["input"].Fail("is not a sequence of increasing times");
  }
  ASSIGN_OR_RETURN(
      channel.values,
      document.ReadFloats(sampler["output"], channel.path == Path::kWeights ? 1 : target_size));
  const size_t key_size = target_size * (*interpolation == Interpolation::kCubicSpline ? 3 : 1);
  if (channel.values.size() != key_size * channel.times.size()) {
    return sampler["output"].Fail("has {} numbers, but its {} keys need {} each",
                                  channel.values.size(), channel.times.size(), key_size);
  }
  return absl::OkStatus();
}

void MarkAnimatedNodes(SceneGraph& graph) {
  std::set<uint32_t> morphing_nodes;
  for (const AnimationChannel& channel : graph.channels) {
    Node& node = graph.nodes[channel.node_index];
    if (channel.path == Path::kWeights) {
      morphing_nodes.insert(channel.node_index);
    } else {
      node.is_moving = true;
      node.matrix.reset();
    }
  }
  for (const uint32_t index : graph.node_order) {
    Node& node = graph.nodes[index];
    node.is_moving |= node.parent && graph.nodes[*node.parent].is_moving;
  }
  const auto is_moving = [&](uint32_t index) { return graph.nodes[index].is_moving; };
  for (MeshNode& node : graph.mesh_nodes) {
    node.is_animated = is_moving(node.node_index) || morphing_nodes.contains(node.node_index) ||
                       (node.skin_index &&
                        std::ranges::any_of(graph.skins[*node.skin_index].joint_nodes, is_moving));
  }
}

}  // namespace

absl::Status ReadAnimations(Document& document, SceneGraph& graph) {
  std::set<std::pair<uint32_t, Path>> targets;
  for (const JsonValue& animation : document["animations"].GetElements()) {
    for (const JsonValue& object : animation["channels"].GetElements()) {
      const std::optional<uint32_t> node_index =
          object["target"]["node"].GetIndex(document["nodes"]);
      const std::optional<Path> path =
          FindEnumerator<Path>(std::array{"translation", "rotation", "scale", "weights"},
                               object["target"]["path"].GetString());
      // An extension defines any other target.
      if (!node_index || !path || !targets.emplace(*node_index, *path).second) continue;
      AnimationChannel channel = {*node_index, *path};
      const size_t target_size = channel.SelectTarget(graph.nodes[*node_index].properties).size();
      if (target_size == 0) continue;
      const JsonValue sampler = object["sampler"].Require().Dereference(animation["samplers"]);
      RETURN_IF_ERROR(ReadSampler(document, sampler, target_size, channel));
      graph.channels.push_back(std::move(channel));
    }
  }
  MarkAnimatedNodes(graph);
  return document.status();
}

}  // namespace tessera::model::gltf
