#include "common/model/formats/stl_reader.h"

#include <absl/strings/match.h>

#include <algorithm>
#include <bit>
#include <cstdint>
#include <cstring>
#include <optional>
#include <utility>
#include <vector>

#include "common/model/formats/text_scanner.h"

namespace tessera::model {
namespace {

constexpr size_t kBinaryHeaderBytes = 84;
constexpr size_t kBinaryFacetBytes = 50;

using Facet = Array<Float3, 3>;

// STL repeats each vertex in about six facets. A direct-mapped table of recent vertices merges most
// of the copies, in constant memory; the rest only take space.
class VertexWelder {
 public:
  explicit VertexWelder(size_t file_bytes)
      : recent_indices_(std::bit_ceil(std::min<size_t>(file_bytes, size_t{1} << 20))) {}

  void AddFacet(const Facet& facet, TriangleMesh& mesh) {
    Triangle& triangle = mesh.triangles.emplace_back();
    for (int corner = 0; corner < 3; ++corner) {
      uint64_t hash = 0;
      for (const float coordinate : facet[corner]) {
        hash = (std::rotl(hash, 29) ^ std::bit_cast<uint32_t>(coordinate)) * 0x9E3779B97F4A7C15;
      }
      uint32_t& index = recent_indices_[(hash >> 44) & (recent_indices_.size() - 1)];
      if (mesh.positions.empty() || mesh.positions[index] != facet[corner]) {
        index = mesh.positions.size();
        mesh.positions.push_back(facet[corner]);
      }
      triangle[corner] = index;
    }
  }

 private:
  std::vector<uint32_t> recent_indices_;
};

bool IsKeyword(std::string_view token, const char* keyword) {
  return absl::EqualsIgnoreCase({token.data(), token.size()}, keyword);
}

// The header of a binary file may start with "solid" too, but its facet count has a zero byte, or
// else its facets do.
bool IsAscii(std::string_view contents) {
  return IsKeyword(TextScanner(contents).ReadTokenAcrossLines().substr(0, 5), "solid") &&
         contents.substr(0, 10 * kBinaryFacetBytes).find('\0') == std::string_view::npos;
}

absl::Status ReadBinaryFacets(std::string_view contents, TriangleMesh& mesh) {
  if (contents.size() < kBinaryHeaderBytes) {
    return InvalidArgumentError(
        "it does not start with \"solid\", and is shorter than the {} bytes "
        "of a binary STL header",
        kBinaryHeaderBytes);
  }
  uint32_t facet_count = 0;
  std::memcpy(&facet_count, &contents[kBinaryHeaderBytes - sizeof(facet_count)],
              sizeof(facet_count));
  const size_t stored_count = (contents.size() - kBinaryHeaderBytes) / kBinaryFacetBytes;
  if (facet_count != stored_count) {
    return InvalidArgumentError("the header declares {} triangles, but the file has room for {}",
                                facet_count, stored_count);
  }
  mesh.triangles.reserve(facet_count);
  VertexWelder welder(contents.size());
  for (size_t i = 0; i < facet_count; ++i) {
    Facet facet;
    std::memcpy(&facet, &contents[kBinaryHeaderBytes + i * kBinaryFacetBytes + sizeof(Float3)],
                sizeof(facet));
    welder.AddFacet(facet, mesh);
  }
  return absl::OkStatus();
}

// Reads the tokens after "facet", through "endfacet".
absl::StatusOr<Facet> ReadAsciiFacet(TextScanner& scanner) {
  Facet facet;
  size_t vertex_count = 0;
  for (std::string_view token; !IsKeyword(token, "endfacet");) {
    token = scanner.ReadTokenAcrossLines();
    if (token.empty()) return scanner.MakeUnexpectedTokenError("\"endfacet\"", token);
    if (!IsKeyword(token, "vertex")) continue;
    if (vertex_count == 3) return InvalidArgumentError("a facet has more than 3 vertices");
    for (float& coordinate : facet[vertex_count++]) {
      const std::string_view number = scanner.ReadTokenAcrossLines();
      const std::optional<double> value = ParseNumber<double>(number);
      if (!value) return scanner.MakeUnexpectedTokenError("a number", number);
      coordinate = static_cast<float>(*value);
    }
  }
  if (vertex_count < 3) return InvalidArgumentError("a facet has only {} vertices", vertex_count);
  return facet;
}

absl::Status ReadAsciiFacets(TextScanner& scanner, TriangleMesh& mesh) {
  VertexWelder welder(scanner.GetRemainingText().size());
  bool is_in_solid = false;
  while (true) {
    const std::string_view token = scanner.ReadTokenAcrossLines();
    if (token.empty() && !is_in_solid) return absl::OkStatus();
    if (IsKeyword(token, "facet")) {
      ASSIGN_OR_RETURN(const Facet facet, ReadAsciiFacet(scanner));
      welder.AddFacet(facet, mesh);
    } else if (IsKeyword(token.substr(0, 5), "solid") || IsKeyword(token.substr(0, 3), "end")) {
      is_in_solid = !IsKeyword(token.substr(0, 3), "end");
      scanner.SkipLine();
    } else if (IsKeyword(token, "color")) {
      scanner.SkipLine();
    } else {
      return scanner.MakeUnexpectedTokenError(R"("facet" or "endsolid")", token);
    }
  }
}

}  // namespace

absl::Status ReadStl(std::string_view contents, ModelBuilder& builder) {
  TriangleMesh mesh;
  TextScanner scanner(contents);
  RETURN_IF_ERROR(IsAscii(contents) ? scanner.AddLineNumber(ReadAsciiFacets(scanner, mesh))
                                    : ReadBinaryFacets(contents, mesh));
  const uint32_t material_index =
      builder.AddMaterial(CreateDefaultMaterial(/*has_vertex_colors=*/false));
  return builder.AddMeshInstance(std::move(mesh), material_index, "");
}

}  // namespace tessera::model
