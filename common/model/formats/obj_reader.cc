#include "common/model/formats/obj_reader.h"

#include <absl/container/flat_hash_map.h>

#include <algorithm>
#include <cmath>
#include <cstdint>
#include <deque>
#include <map>
#include <optional>
#include <string>
#include <tuple>
#include <utility>
#include <vector>

#include "common/model/formats/mtl_library.h"
#include "common/model/formats/polygon_triangulator.h"
#include "common/model/formats/text_scanner.h"
#include "common/model/mesh_geometry.h"
#include "common/text/encoding.h"

namespace tessera::model {
namespace {

constexpr uint32_t kNoIndex = UINT32_MAX;

// The zero-based indices of one vertex of a face.
struct Corner {
  uint32_t position;
  uint32_t uv = kNoIndex;
  uint32_t normal = kNoIndex;

  bool operator==(const Corner&) const = default;
};

enum class Shading : uint8_t { kFlat, kFileNormals, kSmoothingGroups };

// The faces with the same object name, material and shading, which become one mesh.
struct Part {
  std::string object_name;
  std::string material_name;
  Shading shading;
  std::vector<Corner> vertices;
  std::vector<Triangle> triangles;
};

// An entry in the list of the mesh vertices that use one position.
struct VertexLink {
  uint32_t part_index;
  uint32_t vertex_index;
  uint32_t next_link_index;
};

class ObjReader {
 public:
  ObjReader(std::string_view contents, ModelBuilder& builder)
      : scanner_(contents), builder_(builder), library_(builder.read_file()) {}

  absl::Status Read() {
    for (; !scanner_.is_at_end(); scanner_.SkipLine()) {
      RETURN_IF_ERROR(scanner_.AddLineNumber(ReadStatement(scanner_.ReadToken())));
    }
    if (positions_.empty()) return InvalidArgumentError("it has no \"v\" line");
    if (parts_.empty()) builder_.WarnOfPointsAndLines();
    links_ = {};
    if (!colors_.empty()) colors_.resize(positions_.size(), kWhite);
    DecodeSrgbColors(colors_);
    library_.AddInputs(builder_);
    for (Part& part : parts_) RETURN_IF_ERROR(AddPart(std::move(part)));
    return absl::OkStatus();
  }

 private:
  static constexpr Float4 kWhite = {1, 1, 1, 1};

  absl::Status ReadStatement(std::string_view keyword) {
    if (keyword == "f") return ReadFace();
    if (keyword == "v") return ReadPosition();
    if (keyword == "vt") return ReadNumbers(1, uvs_.emplace_back()).status();
    if (keyword == "vn") return ReadNumbers(3, normals_.emplace_back()).status();
    if (keyword == "mtllib") return library_.ReadFiles(scanner_.ReadRestOfLine());
    if (keyword == "s") {
      smoothing_group_ = ParseNumber<uint32_t>(scanner_.ReadToken()).value_or(0);
    } else if (keyword == "usemtl") {
      material_name_ = scanner_.ReadRestOfLine();
      part_index_ = kNoIndex;
    } else if (keyword == "o" || (keyword == "g" && !has_objects_)) {
      has_objects_ |= keyword == "o";
      object_name_ = scanner_.ReadRestOfLine();
      part_index_ = kNoIndex;
    } else if (keyword == "l" || keyword == "p") {
      builder_.WarnOfPointsAndLines();
    } else if (keyword == "cstype") {
      builder_.AddWarning("its free-form curves and surfaces are skipped");
    }
    return absl::OkStatus();
  }

  // Returns the next token, or an empty string at a comment or at the end of the line.
  std::string_view ReadArgument() {
    const std::string_view token = scanner_.ReadToken();
    const size_t comment_offset = std::ranges::find(token, '#') - token.begin();
    if (comment_offset < token.size()) scanner_.ReadRestOfLine();
    return token.substr(0, comment_offset);
  }

  // Reads at least `min_count` numbers and at most as many as `values` holds, and returns the
  // count.
  template <size_t kSize>
  absl::StatusOr<size_t> ReadNumbers(size_t min_count, Array<float, kSize>& values) {
    for (size_t i = 0; i < kSize; ++i) {
      const std::string_view token = ReadArgument();
      if (token.empty() && i >= min_count) return i;
      const std::optional<double> value = ParseNumber<double>(token);
      if (!value) return scanner_.MakeUnexpectedTokenError("a number", token);
      values[i] = static_cast<float>(*value);
    }
    return kSize;
  }

  absl::Status ReadPosition() {
    Array<float, 6> values;
    ASSIGN_OR_RETURN(const size_t count, ReadNumbers(3, values));
    if (!IsFinite(ToVector3(values))) return InvalidArgumentError("the vertex is NaN or infinite");
    if (count == decltype(values)::size()) {
      colors_.resize(positions_.size(), kWhite);
      colors_.push_back({values[3], values[4], values[5], 1});
    }
    positions_.push_back({values[0], values[1], values[2]});
    first_link_indices_.push_back(kNoIndex);
    return absl::OkStatus();
  }

  // Parses "position", "position/uv", "position//normal" or "position/uv/normal".
  absl::StatusOr<Corner> ParseCorner(std::string_view token) const {
    static constexpr Array<const char*, 3> kKeywords = {"v", "vt", "vn"};
    const Array<size_t, 3> counts = {positions_.size(), uvs_.size(), normals_.size()};
    Array<uint32_t, 3> indices = {kNoIndex, kNoIndex, kNoIndex};
    std::string_view remaining = token;
    for (int field = 0; field < 3 && !remaining.empty(); ++field) {
      const std::string_view text(remaining.begin(), std::ranges::find(remaining, '/'));
      remaining.remove_prefix(std::min(text.size() + 1, remaining.size()));
      // Some exporters write indices for attributes that they omit.
      if (field > 0 && (text.empty() || text == "0" || counts[field] == 0)) continue;
      const std::optional<int32_t> number = ParseNumber<int32_t>(text);
      if (!number) return scanner_.MakeUnexpectedTokenError("a vertex index", token);
      const size_t index = *number < 0 ? counts[field] + *number : size_t{0} + *number - 1;
      if (index >= counts[field]) {
        return InvalidArgumentError("the index {} is invalid, since {} \"{}\" lines precede it",
                                    *number, counts[field], kKeywords[field]);
      }
      indices[field] = index;
    }
    return Corner{indices[0], indices[1], indices[2]};
  }

  absl::Status ReadFace() {
    corners_.clear();
    polygon_.clear();
    for (std::string_view token = ReadArgument(); !token.empty(); token = ReadArgument()) {
      ASSIGN_OR_RETURN(corners_.emplace_back(), ParseCorner(token));
      polygon_.push_back(corners_.back().position);
    }
    if (corners_.size() < 3) {
      if (scanner_.is_at_end()) return scanner_.MakeUnexpectedTokenError("a vertex index", "");
      builder_.WarnOfPointsAndLines();
      return absl::OkStatus();
    }
    Shading shading = smoothing_group_ == 0 ? Shading::kFlat : Shading::kSmoothingGroups;
    if (corners_[0].normal != kNoIndex) shading = Shading::kFileNormals;
    if (shading == Shading::kSmoothingGroups) AccumulateSmoothNormals();
    Part& part = SelectPart(shading);

    corner_positions_.clear();
    for (size_t i = 0; i < corners_.size(); ++i) {
      corner_positions_.push_back(positions_[corners_[i].position]);
      polygon_[i] = i;
    }
    const size_t first_triangle = part.triangles.size();
    RETURN_IF_ERROR(triangulator_.Triangulate(corner_positions_, polygon_, part.triangles));
    for (size_t i = 0; i < corners_.size(); ++i) polygon_[i] = FindOrAddVertex(corners_[i]);
    for (size_t i = first_triangle; i < part.triangles.size(); ++i) {
      for (uint32_t& index : part.triangles[i]) index = polygon_[index];
    }
    return absl::OkStatus();
  }

  // Points each corner to the sum of the face normals at its position in this smoothing group.
  void AccumulateSmoothNormals() {
    const math::Vector3 normal = NormalizeOr(ComputePolygonNormal(positions_, polygon_));
    const size_t count = polygon_.size();
    const auto get_position = [&](size_t i) { return ToVector3(positions_[polygon_[i % count]]); };
    for (size_t i = 0; i < count; ++i) {
      const auto [entry, is_new] = smooth_normal_indices_.try_emplace(
          {polygon_[i], smoothing_group_}, smooth_normals_.size());
      if (is_new) smooth_normals_.emplace_back();
      const double angle = ComputeAngleDegrees(get_position(i + 1) - get_position(i),
                                               get_position(i + count - 1) - get_position(i));
      Float3& sum = smooth_normals_[entry->second];
      sum = math::ToFloats(ToVector3(sum) + normal * angle);
      corners_[i].normal = entry->second;
    }
  }

  Part& SelectPart(Shading shading) {
    if (part_index_ == kNoIndex || parts_[part_index_].shading != shading) {
      const auto [entry, is_new] =
          part_indices_.try_emplace({object_name_, material_name_, shading}, parts_.size());
      if (is_new)
        parts_.push_back({std::string(object_name_), std::string(material_name_), shading});
      part_index_ = entry->second;
    }
    return parts_[part_index_];
  }

  // Only the latest uses of the position are searched, which bounds the time at the apex of a cone.
  uint32_t FindOrAddVertex(const Corner& corner) {
    constexpr int kMaxSearchLength = 16;
    std::vector<Corner>& vertices = parts_[part_index_].vertices;
    uint32_t& first_link_index = first_link_indices_[corner.position];
    uint32_t link_index = first_link_index;
    for (int i = 0; i < kMaxSearchLength && link_index != kNoIndex; ++i) {
      const VertexLink& link = links_[link_index];
      if (link.part_index == part_index_ && vertices[link.vertex_index] == corner) {
        return link.vertex_index;
      }
      link_index = link.next_link_index;
    }
    const auto vertex_index = static_cast<uint32_t>(vertices.size());
    vertices.push_back(corner);
    links_.push_back({part_index_, vertex_index, first_link_index});
    first_link_index = links_.size() - 1;
    return vertex_index;
  }

  absl::Status AddPart(Part part) {
    const auto select = [&]<typename Value>(const std::vector<Value>& values,
                                            uint32_t Corner::* field) {
      std::vector<Value> selected;
      selected.reserve(part.vertices.size());
      for (const Corner& corner : part.vertices) {
        selected.push_back(corner.*field == kNoIndex ? Value{} : values[corner.*field]);
      }
      return selected;
    };
    TriangleMesh mesh = {.triangles = std::move(part.triangles),
                         .positions = select(positions_, &Corner::position)};
    if (part.shading != Shading::kFlat) {
      mesh.normals = select(part.shading == Shading::kFileNormals ? normals_ : smooth_normals_,
                            &Corner::normal);
    }
    if (std::ranges::min(part.vertices, {}, &Corner::uv).uv != kNoIndex) {
      mesh.uv_sets[0] = select(uvs_, &Corner::uv);
    }
    const bool uses_colors = !colors_.empty() && !library_.HasTexture(part.material_name);
    if (uses_colors) mesh.colors = select(colors_, &Corner::position);
    ASSIGN_OR_RETURN(const uint32_t material_index,
                     library_.AddMaterial(part.material_name, uses_colors, builder_));
    return builder_.AddMeshInstance(std::move(mesh), material_index, part.object_name);
  }

  TextScanner scanner_;
  ModelBuilder& builder_;
  MtlLibrary library_;

  std::vector<Float3> positions_;
  std::vector<Float4> colors_;
  std::vector<Float2> uvs_;
  std::vector<Float3> normals_;
  std::vector<Float3> smooth_normals_;
  // Keyed by position index and smoothing group.
  absl::flat_hash_map<std::pair<uint32_t, uint32_t>, uint32_t> smooth_normal_indices_;

  std::string_view object_name_;
  std::string_view material_name_;
  bool has_objects_ = false;
  uint32_t smoothing_group_ = 0;

  std::vector<Part> parts_;
  std::map<std::tuple<std::string_view, std::string_view, Shading>, uint32_t> part_indices_;
  uint32_t part_index_ = kNoIndex;
  std::vector<uint32_t> first_link_indices_;  // for each position
  std::deque<VertexLink> links_;

  // The current face.
  std::vector<Corner> corners_;
  std::vector<Float3> corner_positions_;
  std::vector<uint32_t> polygon_;
  PolygonTriangulator triangulator_;
};

}  // namespace

absl::Status ReadObj(std::string_view contents, ModelBuilder& builder) {
  if (text::IsUtf16(contents)) return absl::InvalidArgumentError(text::kNotUtf8Message);
  return ObjReader(contents, builder).Read();
}

absl::Status ReadObjReferences(std::string_view contents, const ReadFileFunction& read_file) {
  MtlLibrary library(read_file);
  for (TextScanner scanner(contents); !scanner.is_at_end(); scanner.SkipLine()) {
    if (scanner.ReadToken() == "mtllib")
      RETURN_IF_ERROR(library.ReadFiles(scanner.ReadRestOfLine()));
  }
  return library.ReadAllTextures();
}

}  // namespace tessera::model
