#include "common/model/gltf/primitive_reader.h"

#include <algorithm>
#include <cstdint>
#include <numeric>
#include <optional>
#include <span>
#include <string>
#include <type_traits>
#include <utility>
#include <vector>

#include "common/model/formats/polygon_triangulator.h"
#include "common/model/gltf/draco_mesh.h"
#include "common/model/mesh_validation.h"

namespace tessera::model::gltf {
namespace {

// Values of "mode". Those below these are points and lines.
constexpr size_t kTriangleList = 4;
constexpr size_t kTriangleStrip = 5;
constexpr size_t kTriangleFan = 6;

// Scales the weights of each vertex to a sum of 1. A vertex without any follows joint 0.
void NormalizeWeights(TriangleMesh& mesh) {
  for (size_t i = 0; i < mesh.joint_influences.size(); i += mesh.influences_per_vertex) {
    const auto influences = std::span(mesh.joint_influences).subspan(i, mesh.influences_per_vertex);
    float sum = 0;
    for (JointInfluence& influence : influences) {
      // The joint of an unused influence may be anything.
      if (influence.weight <= 0) influence = {0, 0};
      sum += influence.weight;
    }
    if (sum == 0) sum = influences[0].weight = 1;
    for (JointInfluence& influence : influences) influence.weight /= sum;
  }
}

class PrimitiveReader {
 public:
  PrimitiveReader(Document& document, const JsonValue& primitive)
      : document_(document),
        primitive_(primitive),
        attributes_(primitive["attributes"]),
        draco_extension_(primitive["extensions"]["KHR_draco_mesh_compression"]) {}

  absl::StatusOr<TriangleMesh> Read(const MaterialReference& material) {
    const size_t mode = primitive_["mode"].GetSize(kTriangleList);
    if (mode > kTriangleFan) return primitive_["mode"].Fail("is {}, which is not a mode", mode);
    if (mode < kTriangleList) document_.builder().WarnOfPointsAndLines();
    if (mode < kTriangleList || !attributes_["POSITION"].exists()) return TriangleMesh();

    RETURN_IF_ERROR(draco_extension_.exists() ? DecodeDraco() : ReadTriangles(mode));
    if (mesh_.triangles.empty()) return TriangleMesh();
    RETURN_IF_ERROR(SelectVertexRange());
    RETURN_IF_ERROR(ReadAttribute("POSITION", mesh_.positions));
    RETURN_IF_ERROR(ReadAttribute("NORMAL", mesh_.normals));
    if (material.has_normal_map) RETURN_IF_ERROR(ReadAttribute("TANGENT", mesh_.tangents));
    RETURN_IF_ERROR(ReadUvSet(0, mesh_.uv_sets[0]));
    if (material.second_uv_set != 0) {
      RETURN_IF_ERROR(ReadUvSet(material.second_uv_set, mesh_.uv_sets[1]));
    }
    RETURN_IF_ERROR(ReadAttribute("COLOR_0", mesh_.colors, 3, Float4{0, 0, 0, 1}));
    RETURN_IF_ERROR(ReadJointInfluences());
    RETURN_IF_ERROR(ReadMorphTargets());
    return std::move(mesh_);
  }

 private:
  absl::Status DecodeDraco() {
    ASSIGN_OR_RETURN(const std::string_view bytes,
                     document_.GetBufferView(draco_extension_["bufferView"]));
    absl::StatusOr<DracoMesh> decoded = DecodeDracoMesh(bytes, document_.builder());
    RETURN_IF_ERROR(
        AddContext(decoded.status(), "cannot decode the Draco data of {}", primitive_.path()));
    draco_mesh_ = *std::move(decoded);
    mesh_.triangles = std::move(draco_mesh_.triangles);
    vertex_count_ = draco_mesh_.vertex_count;
    return absl::OkStatus();
  }

  absl::Status ReadTriangles(size_t mode) {
    ASSIGN_OR_RETURN(const Accessor positions,
                     document_.GetAccessor(attributes_["POSITION"], 3, 3));
    vertex_count_ = positions.count;
    std::optional<Accessor> indices;
    if (const JsonValue property = primitive_["indices"]; property.exists()) {
      ASSIGN_OR_RETURN(indices, document_.GetAccessor(property, 1, 1));
      if (!IsUnsignedInteger(indices->values.type))
        return property.Fail("are not unsigned integers");
    }
    const size_t index_count = indices ? indices->count : vertex_count_;
    if (index_count < 3) return absl::OkStatus();
    const size_t triangle_count = mode == kTriangleList ? index_count / 3 : index_count - 2;
    RETURN_IF_ERROR(document_.builder().ReserveMemory(triangle_count, sizeof(Triangle)));
    mesh_.triangles.resize(triangle_count);

    const auto read_indices = [&](uint32_t* output, size_t count) {
      return indices ? indices->Read(0, count, output, 1) : std::iota(output, output + count, 0U);
    };
    if (mode == kTriangleList) {
      read_indices(mesh_.triangles[0].data(), 3 * triangle_count);
      return absl::OkStatus();
    }
    std::vector<uint32_t> sequence(index_count);
    read_indices(sequence.data(), index_count);
    for (size_t i = 0; i < triangle_count; ++i) {
      mesh_.triangles[i] = mode == kTriangleStrip
                               ? GetStripTriangle(sequence, i)
                               : Triangle{sequence[i + 1], sequence[i + 2], sequence[0]};
    }
    return absl::OkStatus();
  }

  // Many primitives may share one large set of attributes, so each reads only the range it uses.
  absl::Status SelectVertexRange() {
    uint32_t min_index = UINT32_MAX;
    uint32_t max_index = 0;
    for (const Triangle& triangle : mesh_.triangles) {
      min_index = std::min({min_index, triangle[0], triangle[1], triangle[2]});
      max_index = std::max({max_index, triangle[0], triangle[1], triangle[2]});
    }
    if (max_index >= vertex_count_) {
      return primitive_.Fail("has the vertex index {}, but {} vertices", max_index, vertex_count_);
    }
    vertex_range_ = {min_index, size_t{max_index} - min_index + 1};
    if (min_index == 0) return absl::OkStatus();
    for (Triangle& triangle : mesh_.triangles) {
      for (uint32_t& index : triangle) index -= min_index;
    }
    return absl::OkStatus();
  }

  // Leaves `elements` empty if the accessor `index` is absent. `draco_id` overrides its data.
  template <typename Element>
  absl::Status ReadVertexArray(const JsonValue& index, const std::optional<size_t>& draco_id,
                               size_t min_component_count, const Element& initial,
                               std::vector<Element>& elements) {
    if (!index.exists()) return absl::OkStatus();
    ASSIGN_OR_RETURN(Accessor accessor,
                     document_.GetAccessor(index, min_component_count, Element::size()));
    if (draco_id) {
      const auto found = draco_mesh_.attributes.find(*draco_id);
      if (found == draco_mesh_.attributes.end() ||
          found->second.component_count != accessor.component_count) {
        return index.Fail("matches no attribute of the Draco data");
      }
      const auto& [type, component_count, values] = found->second;
      accessor = {vertex_count_,
                  component_count,
                  accessor.is_normalized,
                  {values.data(), component_count * GetComponentBytes(type), type}};
    }
    if (accessor.count != vertex_count_) {
      return index.Fail("has {} elements for {} vertices", accessor.count, vertex_count_);
    }
    if (std::is_same_v<Element, Array<uint32_t, 4>> && !IsUnsignedInteger(accessor.values.type)) {
      return index.Fail("does not have unsigned integers");
    }
    ASSIGN_OR_RETURN(elements, document_.ReadElements(accessor, vertex_range_, initial));
    return absl::OkStatus();
  }

  template <typename Element>
  absl::Status ReadAttribute(std::string_view name, std::vector<Element>& elements,
                             size_t min_component_count = Element::size(),
                             const Element& initial = {}) {
    const JsonValue draco_id = draco_extension_["attributes"][name];
    return ReadVertexArray(attributes_[name],
                           draco_id.exists() ? std::optional(draco_id.GetSize()) : std::nullopt,
                           min_component_count, initial, elements);
  }

  absl::Status ReadUvSet(size_t set_index, std::vector<Float2>& uvs) {
    RETURN_IF_ERROR(ReadAttribute(fmt::format("TEXCOORD_{}", set_index), uvs));
    for (Float2& uv : uvs) uv[1] = 1 - uv[1];
    return absl::OkStatus();
  }

  absl::Status ReadJointInfluences() {
    constexpr size_t kSetSize = 4;
    size_t set_count = 0;
    while (attributes_[fmt::format("JOINTS_{}", set_count)].exists()) ++set_count;
    if (set_count * kSetSize > kMaxInfluencesPerVertex) {
      return attributes_.Fail("exceed the limit of {} joints per vertex", kMaxInfluencesPerVertex);
    }
    const size_t stride = mesh_.influences_per_vertex = set_count * kSetSize;
    for (size_t set = 0; set < set_count; ++set) {
      const std::string weights_name = fmt::format("WEIGHTS_{}", set);
      if (!attributes_[weights_name].exists()) return attributes_[weights_name].Fail("is missing");
      std::vector<Array<uint32_t, kSetSize>> joints;
      std::vector<Float4> weights;
      RETURN_IF_ERROR(ReadAttribute(fmt::format("JOINTS_{}", set), joints));
      RETURN_IF_ERROR(ReadAttribute(weights_name, weights));
      mesh_.joint_influences.resize(stride * joints.size());
      for (size_t vertex = 0; vertex < joints.size(); ++vertex) {
        for (size_t i = 0; i < kSetSize; ++i) {
          mesh_.joint_influences[vertex * stride + set * kSetSize + i] = {joints[vertex][i],
                                                                          weights[vertex][i]};
        }
      }
    }
    NormalizeWeights(mesh_);
    return absl::OkStatus();
  }

  absl::Status ReadMorphTargets() {
    const JsonValue targets = primitive_["targets"];
    if (targets.size() > kMaxMorphTargets) {
      return targets.Fail("exceed the limit of {} morph targets", kMaxMorphTargets);
    }
    for (const JsonValue& target : targets.GetElements()) {
      auto& [position_offsets, normal_offsets] = mesh_.morph_targets.emplace_back();
      RETURN_IF_ERROR(ReadVertexArray(target["POSITION"], {}, 3, Float3{}, position_offsets));
      if (mesh_.normals.empty()) continue;
      RETURN_IF_ERROR(ReadVertexArray(target["NORMAL"], {}, 3, Float3{}, normal_offsets));
    }
    return absl::OkStatus();
  }

  Document& document_;
  const JsonValue primitive_;
  const JsonValue attributes_;
  const JsonValue draco_extension_;
  DracoMesh draco_mesh_;
  size_t vertex_count_ = 0;  // of each accessor
  ElementRange vertex_range_;
  TriangleMesh mesh_;
};

}  // namespace

absl::StatusOr<TriangleMesh> ReadPrimitive(Document& document, const JsonValue& primitive,
                                           const MaterialReference& material) {
  return PrimitiveReader(document, primitive).Read(material);
}

}  // namespace tessera::model::gltf
