#include "common/model/formats/ply_reader.h"

#include <algorithm>
#include <cmath>
#include <cstdint>
#include <initializer_list>
#include <numeric>
#include <optional>
#include <string>
#include <utility>
#include <vector>

#include "common/model/formats/file_references.h"
#include "common/model/formats/ply_parser.h"
#include "common/model/formats/polygon_triangulator.h"

namespace tessera::model {
namespace {

using Names = std::initializer_list<const char*>;

std::optional<size_t> FindProperty(const PlyElement& element, Names names, bool is_list = false) {
  for (size_t i = 0; i < element.properties.size(); ++i) {
    const PlyProperty& property = element.properties[i];
    if (property.list_length_type.has_value() == is_list &&
        std::ranges::find(names, property.name) != names.end()) {
      return i;
    }
  }
  return std::nullopt;
}

// The scalar properties that make up one vertex attribute.
template <size_t kSize>
struct Attribute {
  // Returns nothing unless `element` has each of the `components`, under one of its names.
  static std::optional<Attribute> Find(const PlyElement& element,
                                       std::initializer_list<Names> components) {
    Attribute attribute;
    for (size_t i = 0; i < kSize; ++i) {
      const std::optional<size_t> index = FindProperty(element, components.begin()[i]);
      if (!index) return std::nullopt;
      attribute.property_indices[i] = *index;
    }
    return attribute;
  }

  Array<float, kSize> Read(const PlyRecord& record) const {
    Array<float, kSize> values;
    for (size_t i = 0; i < kSize; ++i)
      values[i] = static_cast<float>(record[property_indices[i]][0]);
    return values;
  }

  Array<size_t, kSize> property_indices;
};

// Appends the colors of the instances of one element, if it has any.
class ColorReader {
 public:
  explicit ColorReader(const PlyElement& element)
      : attribute_(Attribute<3>::Find(element, {{"red", "diffuse_red", "r"},
                                                {"green", "diffuse_green", "g"},
                                                {"blue", "diffuse_blue", "b"}})) {
    if (!attribute_) return;
    const PlyType type = element.properties[attribute_->property_indices[0]].type;
    if (type < PlyType::kFloat) white_ = type == PlyType::kUint16 ? UINT16_MAX : UINT8_MAX;
  }

  std::optional<Float4> Read(const PlyRecord& record) const {
    if (!attribute_) return std::nullopt;
    const Float3 color = attribute_->Read(record);
    return Float4{color[0] / white_, color[1] / white_, color[2] / white_, 1};
  }

 private:
  std::optional<Attribute<3>> attribute_;
  float white_ = 1;
};

class PlyReader {
 public:
  PlyReader(PlyParser& parser, ModelBuilder& builder) : parser_(parser), builder_(builder) {}

  absl::StatusOr<TriangleMesh> ReadMesh() {
    for (const PlyElement& element : parser_.elements()) {
      if (element.count == 0 || element.properties.empty()) continue;
      if (element.name == "edge") builder_.WarnOfPointsAndLines();
      if (element.name == "vertex") {
        RETURN_IF_ERROR(ReadVertices(element));
      } else if (element.name == "face" || element.name == "tristrips") {
        RETURN_IF_ERROR(ReadFaces(element));
      } else {
        RETURN_IF_ERROR(ReadRecords(element, [] { return absl::OkStatus(); }));
      }
    }
    if (mesh_.triangles.empty() && !mesh_.positions.empty()) builder_.WarnOfPointsAndLines();
    DecodeSrgbColors(mesh_.colors);
    return std::move(mesh_);
  }

 private:
  // Calls `process` with each instance of `element` in `record_`.
  template <typename Function>
  absl::Status ReadRecords(const PlyElement& element, const Function& process) {
    for (size_t i = 0; i < element.count; ++i) {
      absl::Status status = parser_.ReadRecord(element, record_);
      if (status.ok()) status = process();
      if (!status.ok()) return AddContext(status, "{} {}", element.name, i);
    }
    return absl::OkStatus();
  }

  absl::Status ReadVertices(const PlyElement& element) {
    if (!mesh_.positions.empty()) return InvalidArgumentError("it has two \"vertex\" elements");
    const auto position = Attribute<3>::Find(element, {{"x"}, {"y"}, {"z"}});
    if (!position) return InvalidArgumentError("its vertices lack the properties x, y and z");
    const auto normal = Attribute<3>::Find(element, {{"nx"}, {"ny"}, {"nz"}});
    const auto uv = Attribute<2>::Find(
        element, {{"u", "s", "texture_u", "texture_s"}, {"v", "t", "texture_v", "texture_t"}});
    const ColorReader color_reader(element);
    mesh_.positions.reserve(element.count);
    return ReadRecords(element, [&] {
      mesh_.positions.push_back(position->Read(record_));
      if (normal) mesh_.normals.push_back(normal->Read(record_));
      if (uv) mesh_.uv_sets[0].push_back(uv->Read(record_));
      if (const auto color = color_reader.Read(record_)) mesh_.colors.push_back(*color);
      return absl::OkStatus();
    });
  }

  absl::Status ReadFaces(const PlyElement& element) {
    const auto index_list = FindProperty(element, {"vertex_indices", "vertex_index"}, true);
    if (!index_list) return InvalidArgumentError("its faces lack the list vertex_indices");
    if (!mesh_.triangles.empty()) return InvalidArgumentError("it has two elements of faces");
    if (element.name == "tristrips") {
      return ReadRecords(element, [&] { return AddStrips(record_[*index_list]); });
    }
    mesh_.triangles.reserve(element.count);
    const std::optional<size_t> uv_list = FindProperty(element, {"texcoord"}, true);
    const ColorReader color_reader(element);
    // With attributes of their own, faces cannot share the file's vertices.
    std::optional<TriangleMesh> file_vertices;
    return ReadRecords(element, [&] {
      const std::optional<Float4> color = color_reader.Read(record_);
      if (!file_vertices && (uv_list || color)) file_vertices = std::exchange(mesh_, {});
      polygon_.clear();
      for (const double value : record_[*index_list]) {
        RETURN_IF_ERROR(AppendIndex(value, file_vertices ? *file_vertices : mesh_));
      }
      if (polygon_.size() < 3) {
        builder_.WarnOfPointsAndLines();
        return absl::OkStatus();
      }
      if (file_vertices)
        CopyVertices(*file_vertices, uv_list ? &record_[*uv_list] : nullptr, color);
      return triangulator_.Triangulate(mesh_.positions, polygon_, mesh_.triangles);
    });
  }

  absl::Status AppendIndex(double value, const TriangleMesh& vertices) {
    const auto vertex_count =
        static_cast<double>(std::min<size_t>(vertices.positions.size(), UINT32_MAX));
    const bool is_valid = value >= 0 && value < vertex_count && value == std::floor(value);
    if (!is_valid) {
      return InvalidArgumentError("the vertex index {} is invalid, since {} vertices precede it",
                                  value, vertices.positions.size());
    }
    polygon_.push_back(static_cast<uint32_t>(value));
    return absl::OkStatus();
  }

  // Replaces the indices of `polygon_`, into `source`, with those of new vertices in `mesh_`.
  void CopyVertices(const TriangleMesh& source, const std::vector<double>* uvs,
                    const std::optional<Float4>& color) {
    for (size_t i = 0; i < polygon_.size(); ++i) {
      const uint32_t index = std::exchange(polygon_[i], mesh_.positions.size());
      mesh_.positions.push_back(source.positions[index]);
      if (!source.normals.empty()) mesh_.normals.push_back(source.normals[index]);
      if (color || !source.colors.empty()) {
        mesh_.colors.push_back(source.colors.empty() ? *color : source.colors[index]);
      }
      if (uvs != nullptr && uvs->size() > 2 * i + 1) {
        mesh_.uv_sets[0].push_back(
            {static_cast<float>((*uvs)[2 * i]), static_cast<float>((*uvs)[2 * i + 1])});
      } else if (uvs != nullptr || !source.uv_sets[0].empty()) {
        mesh_.uv_sets[0].push_back(source.uv_sets[0].empty() ? Float2{} : source.uv_sets[0][index]);
      }
    }
  }

  // The value −1 separates two strips.
  absl::Status AddStrips(const std::vector<double>& values) {
    polygon_.clear();
    for (const double value : values) {
      if (value == -1) {
        polygon_.clear();
        continue;
      }
      RETURN_IF_ERROR(AppendIndex(value, mesh_));
      if (polygon_.size() >= 3) {
        mesh_.triangles.push_back(GetStripTriangle(polygon_, polygon_.size() - 3));
      }
    }
    return absl::OkStatus();
  }

  PlyParser& parser_;
  ModelBuilder& builder_;
  TriangleMesh mesh_;
  PlyRecord record_;
  std::vector<uint32_t> polygon_;
  PolygonTriangulator triangulator_;
};

absl::StatusOr<uint32_t> AddPlyMaterial(const PlyParser& parser, TriangleMesh& mesh,
                                        ModelBuilder& builder) {
  std::optional<ReferencedFile> texture;
  if (parser.texture_names().size() > 1) {
    builder.AddWarning("its textures are skipped, since a PLY file may have only one");
  } else if (!parser.texture_names().empty() && !mesh.uv_sets[0].empty()) {
    ASSIGN_OR_RETURN(texture, ReadTextureFile("", parser.texture_names()[0], builder));
  }
  ModelBuilder::ImagesBySlot images;
  if (texture) {
    ASSIGN_OR_RETURN(images[TextureSlot::kBaseColor],
                     builder.AddImage(texture->name, *texture->file.contents));
    mesh.colors.clear();
  }
  PbrMaterial material = CreateDefaultMaterial(!mesh.colors.empty() || !images.empty());
  return builder.AddMaterial(std::move(material), std::move(images));
}

}  // namespace

absl::Status ReadPly(std::string_view contents, ModelBuilder& builder) {
  PlyParser parser(contents);
  RETURN_IF_ERROR(parser.ReadHeader());
  ASSIGN_OR_RETURN(TriangleMesh mesh, PlyReader(parser, builder).ReadMesh());
  ASSIGN_OR_RETURN(const uint32_t material_index, AddPlyMaterial(parser, mesh, builder));
  return builder.AddMeshInstance(std::move(mesh), material_index, "");
}

absl::Status ReadPlyReferences(std::string_view contents, const ReadFileFunction& read_file) {
  PlyParser parser(contents);
  RETURN_IF_ERROR(parser.ReadHeader());
  if (parser.texture_names().size() != 1) return absl::OkStatus();
  return ReadReferencedFile(read_file, "", parser.texture_names()[0]).status();
}

}  // namespace tessera::model
