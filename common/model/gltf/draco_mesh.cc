#include "common/model/gltf/draco_mesh.h"

#include <draco/compression/decode.h>

#include <cstdint>
#include <cstring>
#include <memory>
#include <optional>
#include <stdexcept>
#include <utility>

namespace tessera::model::gltf {
namespace {

std::optional<ComponentType> ConvertDataType(draco::DataType type) {
  switch (type) {
    case draco::DT_INT8:
      return ComponentType::kInt8;
    case draco::DT_UINT8:
      return ComponentType::kUint8;
    case draco::DT_INT16:
      return ComponentType::kInt16;
    case draco::DT_UINT16:
      return ComponentType::kUint16;
    case draco::DT_UINT32:
      return ComponentType::kUint32;
    case draco::DT_FLOAT32:
      return ComponentType::kFloat;
    default:
      return std::nullopt;
  }
}

// Draco maps vertices to shared values, and does not validate that map.
absl::StatusOr<std::string> ExpandValues(const draco::PointAttribute& attribute,
                                         size_t element_bytes, size_t vertex_count) {
  absl::Status error =
      InvalidArgumentError("attribute {} lacks a value for a vertex", attribute.unique_id());
  if (attribute.buffer() == nullptr ||
      (!attribute.is_mapping_identity() && attribute.indices_map_size() < vertex_count)) {
    return error;
  }
  std::string values(vertex_count * element_bytes, '\0');
  for (uint32_t vertex = 0; vertex < vertex_count; ++vertex) {
    const size_t offset = attribute.GetBytePos(attribute.mapped_index(draco::PointIndex(vertex)));
    if (offset + element_bytes > attribute.buffer()->data_size()) return error;
    std::memcpy(&values[vertex * element_bytes], attribute.buffer()->data() + offset,
                element_bytes);
  }
  return values;
}

absl::StatusOr<std::unique_ptr<draco::Mesh>> RunDecoder(std::string_view bytes) try {
  draco::DecoderBuffer buffer;
  buffer.Init(bytes.data(), bytes.size());
  draco::StatusOr<std::unique_ptr<draco::Mesh>> mesh =
      draco::Decoder().DecodeMeshFromBuffer(&buffer);
  if (!mesh.ok()) return InvalidArgumentError("{}", mesh.status().error_msg_string());
  return std::move(mesh).value();
} catch (const std::length_error&) {
  return InvalidArgumentError("a count is out of range");
}

}  // namespace

absl::StatusOr<DracoMesh> DecodeDracoMesh(std::string_view bytes, ModelBuilder& builder) {
  ASSIGN_OR_RETURN(const std::unique_ptr<draco::Mesh> decoded, RunDecoder(bytes));
  RETURN_IF_ERROR(builder.ReserveMemory(decoded->num_faces(), sizeof(Triangle)));
  DracoMesh mesh = {.vertex_count = decoded->num_points()};
  mesh.triangles.reserve(decoded->num_faces());
  for (uint32_t i = 0; i < decoded->num_faces(); ++i) {
    const draco::Mesh::Face& face = decoded->face(draco::FaceIndex(i));
    mesh.triangles.push_back({face[0].value(), face[1].value(), face[2].value()});
  }
  for (int i = 0; i < decoded->num_attributes(); ++i) {
    const draco::PointAttribute& attribute = *decoded->attribute(i);
    const std::optional<ComponentType> type = ConvertDataType(attribute.data_type());
    if (!type) continue;
    const size_t component_count = attribute.num_components();
    const size_t element_bytes = component_count * GetComponentBytes(*type);
    RETURN_IF_ERROR(builder.ReserveMemory(mesh.vertex_count, element_bytes));
    ASSIGN_OR_RETURN(std::string values, ExpandValues(attribute, element_bytes, mesh.vertex_count));
    mesh.attributes[attribute.unique_id()] = {*type, component_count, std::move(values)};
  }
  return mesh;
}

}  // namespace tessera::model::gltf
