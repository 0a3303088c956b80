#include "common/image/reader/exr_layers.h"

#include <absl/strings/ascii.h>
#include <absl/strings/escaping.h>

#include <algorithm>
#include <initializer_list>
#include <map>
#include <optional>
#include <string_view>
#include <utility>

namespace tessera::image {
namespace {

using Model = ExrChannelSelection::Model;

// The channels of one part whose names are equal up to the last dot.
struct Layer {
  int part_index = 0;
  std::string name;
  // Full names, keyed by the lowercase text after the last dot.
  std::map<std::string, std::string> channels;

  // Returns the full name for the first of `keys` that the layer has, or an empty string.
  std::string FindChannel(std::initializer_list<const char*> keys) const {
    for (const char* key : keys) {
      if (const auto found = channels.find(key); found != channels.end()) return found->second;
    }
    return "";
  }
};

// The lowest value is preferred.
enum class Priority : uint8_t {
  kUnprefixed,
  kComposite,
  kBeauty,
  kOtherColor,
  kOtherGray,
  kSingleDataChannel,
  kAlphaOnly,
};

struct Candidate {
  ExrChannelSelection selection;
  Priority priority;
  std::string layer_name;
};

std::string GetLowercaseSuffix(const std::string& name) {
  return absl::AsciiStrToLower(name.substr(name.rfind('.') + 1));
}

void AppendLayers(int part_index, const std::vector<std::string>& channel_names,
                  std::vector<Layer>& layers) {
  std::map<std::string, std::map<std::string, std::string>> channels_by_layer;
  for (const std::string& name : channel_names) {
    const size_t dot_index = name.rfind('.');
    const std::string layer_name = dot_index == std::string::npos ? "" : name.substr(0, dot_index);
    channels_by_layer[layer_name].emplace(GetLowercaseSuffix(name), name);
  }
  for (auto& [name, channels] : channels_by_layer) {
    layers.push_back({part_index, name, std::move(channels)});
  }
}

std::optional<ExrChannelSelection> FindColorChannels(const Layer& layer) {
  const std::array rgb = {layer.FindChannel({"r", "red"}), layer.FindChannel({"g", "green"}),
                          layer.FindChannel({"b", "blue"})};
  const auto missing_count = std::ranges::count(rgb, "");
  if (missing_count < 2) return {{layer.part_index, Model::kRgb, rgb}};
  if (missing_count == 2) return {{layer.part_index, Model::kGray, {std::ranges::max(rgb)}}};

  const std::array yca = {layer.FindChannel({"y"}), layer.FindChannel({"ry"}),
                          layer.FindChannel({"by"})};
  // In a layer such as N.X, N.Y, N.Z, the Y channel is a coordinate.
  const bool is_vector = !layer.name.empty() && layer.channels.contains("x");
  if (yca[0].empty() || is_vector) return std::nullopt;
  const bool has_chroma = !yca[1].empty() || !yca[2].empty();
  return {{layer.part_index, has_chroma ? Model::kLuminanceChroma : Model::kGray, yca}};
}

Priority GetColorPriority(const std::string& layer_name, Model model) {
  if (layer_name.empty()) return Priority::kUnprefixed;
  // Blender stores the compositor's result beside the Combined pass of each view layer.
  if (layer_name == "Composite.Combined") return Priority::kComposite;
  const std::string pass = GetLowercaseSuffix(layer_name);
  if (pass == "combined" || pass == "beauty" || pass == "rgba" || pass == "rgb") {
    return Priority::kBeauty;
  }
  return model == Model::kGray ? Priority::kOtherGray : Priority::kOtherColor;
}

std::optional<Candidate> MakeCandidate(Layer layer) {
  const std::string alpha = layer.FindChannel({"a", "alpha"});
  if (std::optional<ExrChannelSelection> color = FindColorChannels(layer)) {
    color->alpha_name = alpha;
    return {{*color, GetColorPriority(layer.name, color->model), layer.name}};
  }
  if (!alpha.empty()) layer.channels.erase(GetLowercaseSuffix(alpha));
  if (layer.channels.size() > 1) return std::nullopt;
  const bool is_alpha_only = layer.channels.empty();
  const std::string name = is_alpha_only ? alpha : layer.channels.begin()->second;
  return {{{layer.part_index, Model::kGray, {name}, name == alpha ? "" : alpha},
           is_alpha_only ? Priority::kAlphaOnly : Priority::kSingleDataChannel,
           name}};
}

// The names come from the file, so they are escaped.
std::string FormatNames(const std::vector<std::string>& names) {
  constexpr size_t kMaxListedNames = 16;
  std::string text;
  for (size_t i = 0; i < std::min(names.size(), kMaxListedNames); ++i) {
    text += fmt::format("{}\"{}\"", i == 0 ? "" : ", ", absl::CHexEscape(names[i]));
  }
  if (names.size() <= kMaxListedNames) return text;
  return fmt::format("{} and {} more", text, names.size() - kMaxListedNames);
}

}  // namespace

absl::StatusOr<ExrChannelSelection> SelectExrChannels(
    const std::vector<std::vector<std::string>>& channels_by_part) {
  std::vector<Layer> layers;
  std::vector<std::string> channel_names;
  for (int part_index = 0; std::cmp_less(part_index, channels_by_part.size()); ++part_index) {
    const std::vector<std::string>& names = channels_by_part[part_index];
    AppendLayers(part_index, names, layers);
    channel_names.insert(channel_names.end(), names.begin(), names.end());
  }
  std::vector<Candidate> candidates;
  for (const Layer& layer : layers) {
    if (std::optional<Candidate> candidate = MakeCandidate(layer)) {
      candidates.push_back(*std::move(candidate));
    }
  }
  const auto best = std::ranges::min_element(candidates, {}, &Candidate::priority);
  // A data channel is only used if it is the sole content of the file.
  if (best == candidates.end() ||
      (best->priority >= Priority::kSingleDataChannel && candidates.size() < layers.size())) {
    return InvalidArgumentError("the file has no R, G, B or Y channel; its channels are {}",
                                FormatNames(channel_names));
  }
  std::vector<std::string> tied_names;
  for (const Candidate& candidate : candidates) {
    if (candidate.priority == best->priority) tied_names.push_back(candidate.layer_name);
  }
  // Of several parts with unprefixed channels, the first is the main image.
  if (tied_names.size() == 1 || best->priority == Priority::kUnprefixed) return best->selection;
  return InvalidArgumentError(
      "it is ambiguous which of the layers {} contains the color; export only one of them",
      FormatNames(tied_names));
}

}  // namespace tessera::image
