#include "common/model/gltf/gltf_reader.h"

#include <algorithm>
#include <array>
#include <utility>

#include "common/model/formats/text_scanner.h"
#include "common/model/gltf/animation_reader.h"
#include "common/model/gltf/document.h"
#include "common/model/gltf/node_reader.h"

namespace tessera::model::gltf {
namespace {

bool IsSupportedExtension(std::string_view name) {
  constexpr std::array kNames = {
      "EXT_mesh_gpu_instancing", "KHR_draco_mesh_compression",      "KHR_lights_punctual",
      "KHR_materials_clearcoat", "KHR_materials_emissive_strength", "KHR_materials_ior",
      "KHR_materials_specular",  "KHR_materials_transmission",      "KHR_materials_unlit",
      "KHR_materials_volume",    "KHR_mesh_quantization",           "KHR_texture_transform"};
  return std::ranges::find(kNames, name) != kNames.end();
}

absl::Status CheckVersionAndExtensions(Document& document) {
  const JsonValue asset = document["asset"];
  const std::string_view version = asset["version"].Require().GetString();
  const std::string_view min_version = asset["minVersion"].GetString("2.0");
  RETURN_IF_ERROR(document.status());
  if (!version.starts_with('2') || min_version != "2.0") {
    return InvalidArgumentError("it needs glTF version {}; only version 2.0 is supported",
                                QuoteExcerpt(version.starts_with('2') ? min_version : version));
  }
  for (const JsonValue& name : document["extensionsRequired"].GetElements()) {
    if (IsSupportedExtension(name.GetString())) continue;
    return InvalidArgumentError("it requires the unsupported extension {}",
                                QuoteExcerpt(name.GetString()));
  }
  for (const JsonValue& name : document["extensionsUsed"].GetElements()) {
    if (IsSupportedExtension(name.GetString())) continue;
    document.builder().AddWarning(
        fmt::format("the unsupported extension {} is ignored", QuoteExcerpt(name.GetString())));
  }
  return document.status();
}

absl::Status ReadDocument(Document& document) {
  RETURN_IF_ERROR(CheckVersionAndExtensions(document));
  RETURN_IF_ERROR(document.LoadBuffers());
  ASSIGN_OR_RETURN(SceneGraph graph, ReadNodes(document));
  RETURN_IF_ERROR(ReadAnimations(document, graph));
  graph.ComputePose(0, document.builder().pose());
  if (graph.channels.empty()) return absl::OkStatus();
  document.builder().set_animator([animated = std::move(graph)](double seconds, PosedModel& pose) {
    animated.ComputePose(seconds, pose);
  });
  return absl::OkStatus();
}

}  // namespace

absl::Status ReadGltf(std::string_view contents, ModelBuilder& builder) {
  ASSIGN_OR_RETURN(const Container container, ParseContainer(contents));
  Document document(container, builder);
  const absl::Status status = ReadDocument(document);
  // A recorded error comes first, and may be the cause of the other.
  return document.status().ok() ? status : document.status();
}

absl::Status ReadGltfReferences(std::string_view contents, const ReadFileFunction& read_file) {
  ASSIGN_OR_RETURN(const Container container, ParseContainer(contents));
  JsonDocument document(container.json);
  for (const char* key : {"buffers", "images"}) {
    for (const JsonValue& object : document.GetRoot()[key].GetElements()) {
      const JsonValue uri = object["uri"];
      if (!uri.exists() || IsDataUri(uri.GetString())) continue;
      const absl::Status status = ReadUri(uri, read_file).status();
      if (!absl::IsNotFound(status)) RETURN_IF_ERROR(status);
    }
  }
  return document.status();
}

}  // namespace tessera::model::gltf
