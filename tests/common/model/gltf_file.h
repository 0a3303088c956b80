// Generates glTF files for tests.
#pragma once

#include <cstdint>
#include <map>
#include <nlohmann/json.hpp>
#include <string>
#include <type_traits>
#include <vector>

#include "tests/common/model/model_files.h"

namespace tessera::test {

// It starts as one node with one triangle, whose positions are accessor 0.
struct GltfFile {
  GltfFile() { AddAccessor<float>("VEC3", {0, 0, 1, 1, 0, 1, 0, 1, 1}); }

  size_t AddBufferView(const std::string& bytes) {
    json["bufferViews"].push_back(
        {{"buffer", 0}, {"byteOffset", buffer.size()}, {"byteLength", bytes.size()}});
    buffer += bytes;
    buffer.resize((buffer.size() + 3) / 4 * 4);
    json["buffers"][0]["byteLength"] = buffer.size();
    return json["bufferViews"].size() - 1;
  }

  template <typename Component>
  size_t AddAccessor(const std::string& type, const std::vector<Component>& values,
                     bool is_normalized = false) {
    const std::map<std::string, size_t> component_counts = {
        {"SCALAR", 1}, {"VEC2", 2}, {"VEC3", 3}, {"VEC4", 4}, {"MAT4", 16}};
    const int integer_type = 5118 + 2 * sizeof(Component) + (std::is_unsigned_v<Component> ? 1 : 0);
    const size_t view_index = AddBufferView(EncodeValues(values));
    json["accessors"].push_back(
        {{"bufferView", view_index},
         {"componentType", std::is_integral_v<Component> ? integer_type : 5126},
         {"normalized", is_normalized},
         {"type", type},
         {"count", values.size() / component_counts.at(type)}});
    return json["accessors"].size() - 1;
  }

  // Adds an animation with one channel.
  void AddAnimation(int node_index, const std::string& path, const std::string& interpolation,
                    const std::vector<float>& times, const std::string& type,
                    const std::vector<float>& values) {
    nlohmann::json animation;
    animation["channels"][0] = {{"sampler", 0}, {"target", {{"node", node_index}, {"path", path}}}};
    animation["samplers"][0] = {{"input", AddAccessor("SCALAR", times)},
                                {"output", AddAccessor(type, values)},
                                {"interpolation", interpolation}};
    json["animations"].push_back(animation);
  }

  // Sets the value at the JSON pointer `path` to the JSON `text`.
  GltfFile& Set(const std::string& path, const std::string& text) {
    json[nlohmann::json::json_pointer(path)] = nlohmann::json::parse(text);
    return *this;
  }
  nlohmann::json& GetPrimitive() { return json["meshes"][0]["primitives"][0]; }

  std::string EncodeGlb() const {
    std::string text = json.dump();
    text.resize((text.size() + 3) / 4 * 4, ' ');
    const auto encode = [](size_t value) {
      return EncodeValues<uint32_t>({static_cast<uint32_t>(value)});
    };
    return "glTF" + encode(2) + encode(28 + text.size() + buffer.size()) + encode(text.size()) +
           "JSON" + text + encode(buffer.size()) + std::string("BIN\0", 4) + buffer;
  }

  std::shared_ptr<const model::Model> Import() const {
    return ImportContents("a.glb", EncodeGlb()).value();
  }
  model::TriangleMesh ImportMesh() const { return *Import()->Pose(0)->meshes.at(0); }
  std::string GetError() const { return GetImportError("a.glb", EncodeGlb()); }

  nlohmann::json json = nlohmann::json::parse(R"({
    "asset": {"version": "2.0"},
    "nodes": [{"mesh": 0}],
    "meshes": [{"primitives": [{"attributes": {"POSITION": 0}}]}]})");
  std::string buffer;
};

}  // namespace tessera::test
