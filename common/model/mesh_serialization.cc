#include "common/model/mesh_serialization.h"

#include <algorithm>
#include <bit>
#include <cstdint>
#include <cstring>
#include <utility>
#include <vector>

#include "common/base/sha256.h"
#include "common/model/mesh_validation.h"

namespace tessera::model {
namespace {

static_assert(std::endian::native == std::endian::little);

// Passes the consecutive parts of the serialization of `mesh` to `write`.
template <typename Writer>
void WriteMesh(const TriangleMesh& mesh, const Writer& write) {
  const auto write_count = [&](uint64_t count) {
    write(std::string_view(reinterpret_cast<const char*>(&count), sizeof(count)));
  };
  const auto write_array = [&](const auto& array) {
    write_count(array.size());
    write(std::string_view(reinterpret_cast<const char*>(array.data()),
                           array.size() * sizeof(array[0])));
  };
  write_count(mesh.morph_targets.size());
  write_count(mesh.influences_per_vertex);
  write_array(mesh.triangles);
  VisitVertexArrays(mesh, [&](const char* /*name*/, const auto& array, size_t /*per_vertex*/) {
    write_array(array);
  });
}

// A read past the end returns nothing, and makes is_complete() false.
class ByteReader {
 public:
  explicit ByteReader(std::string_view bytes) : remaining_(bytes) {}

  uint64_t ReadCount() {
    uint64_t count = 0;
    is_truncated_ |= remaining_.size() < sizeof(count);
    if (!is_truncated_) Consume(&count, sizeof(count));
    return count;
  }

  template <typename Element>
  void ReadArray(std::vector<Element>& array) {
    const uint64_t count = ReadCount();
    is_truncated_ |= count > remaining_.size() / sizeof(Element);
    if (is_truncated_ || count == 0) return;
    array.resize(count);
    Consume(array.data(), count * sizeof(Element));
  }

  bool is_complete() const { return !is_truncated_ && remaining_.empty(); }

 private:
  void Consume(void* destination, size_t byte_count) {
    std::memcpy(destination, remaining_.data(), byte_count);
    remaining_.remove_prefix(byte_count);
  }

  std::string_view remaining_;
  bool is_truncated_ = false;
};

}  // namespace

std::string SerializeMesh(const TriangleMesh& mesh) {
  size_t byte_count = 0;
  WriteMesh(mesh, [&](std::string_view part) { byte_count += part.size(); });
  std::string bytes;
  bytes.reserve(byte_count);
  WriteMesh(mesh, [&](std::string_view part) { bytes += part; });
  return bytes;
}

absl::StatusOr<TriangleMesh> DeserializeMesh(std::string_view bytes, std::string digest) {
  TriangleMesh mesh = {std::move(digest)};
  ByteReader reader(bytes);
  const uint64_t target_count = reader.ReadCount();
  const uint64_t influences_per_vertex = reader.ReadCount();
  if (target_count > kMaxMorphTargets || influences_per_vertex > kMaxInfluencesPerVertex) {
    return InvalidArgumentError("the serialized mesh has {} morph targets and {} joints per vertex",
                                target_count, influences_per_vertex);
  }
  mesh.morph_targets.resize(target_count);
  mesh.influences_per_vertex = influences_per_vertex;
  reader.ReadArray(mesh.triangles);
  VisitVertexArrays(mesh, [&](const char* /*name*/, auto& array, size_t /*per_vertex*/) {
    reader.ReadArray(array);
  });
  if (!reader.is_complete()) {
    return InvalidArgumentError("the arrays of the serialized mesh do not total its {} bytes",
                                bytes.size());
  }
  RETURN_IF_ERROR(ValidateMesh(mesh));
  return mesh;
}

std::string ComputeMeshDigest(const TriangleMesh& mesh) {
  Sha256Hasher hasher;
  WriteMesh(mesh, [&](std::string_view part) { hasher.Update(part); });
  return hasher.Finish();
}

}  // namespace tessera::model
