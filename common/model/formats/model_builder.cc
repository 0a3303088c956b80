#include "common/model/formats/model_builder.h"

#include <tbb/parallel_for.h>

#include <algorithm>
#include <cmath>

#include "common/base/escape.h"
#include "common/base/sha256.h"
#include "common/base/weak_cache.h"
#include "common/image/image_reader.h"
#include "common/image/texture.h"
#include "common/image/transfer_function-inl.h"
#include "common/model/mesh_geometry.h"
#include "common/model/mesh_normals.h"
#include "common/model/mesh_validation.h"

namespace tessera::model {
namespace {

// Part of each mesh digest. Increment it with any change to the meshes that a file imports as,
// since workers cache meshes on disk.
constexpr int kImporterRevision = 1;

proto::Gamma CreateSrgbGamma() {
  proto::Gamma gamma;
  gamma.set_srgb(true);
  return gamma;
}

// Exporters write zero or NaN normals and tangents at degenerate triangles. This makes them zero,
// and all others unit vectors. Returns whether any is zero.
template <typename Floats>
bool NormalizeDirections(std::vector<Floats>& directions) {
  bool has_zero = false;
  for (Floats& direction : directions) {
    const math::Vector3 vector = ToVector3(direction);
    if (std::abs(Dot(vector, vector) - 1) < 1e-5) continue;
    const math::Vector3 unit = NormalizeOr(vector);
    std::ranges::copy(math::ToFloats(unit), direction.begin());
    has_zero |= unit == math::Vector3();
  }
  return has_zero;
}

// Gives each vertex whose normal is zero that of a triangle that uses it.
void ReplaceZeroNormals(TriangleMesh& mesh) {
  for (const Triangle& triangle : mesh.triangles) {
    for (const uint32_t index : triangle) {
      if (mesh.normals[index] != Float3{}) continue;
      mesh.normals[index] = math::ToFloats(ComputeFaceNormal(mesh, triangle));
    }
  }
  std::ranges::replace(mesh.normals, Float3{}, Float3{0, 1, 0});
}

// Negates z. That reverses every cross product, so the winding and the handedness reverse too.
void ConvertToGmlCoordinates(TriangleMesh& mesh) {
  const auto negate_z = [](auto& vectors) {
    for (auto& vector : vectors) vector[2] = -vector[2];
  };
  negate_z(mesh.positions);
  negate_z(mesh.normals);
  negate_z(mesh.tangents);
  for (MorphTarget& target : mesh.morph_targets) {
    negate_z(target.position_offsets);
    negate_z(target.normal_offsets);
  }
  for (Float4& tangent : mesh.tangents) tangent[3] = tangent[3] < 0 ? 1 : -1;
  for (Triangle& triangle : mesh.triangles) std::swap(triangle[1], triangle[2]);
}

bool IsColorSlot(TextureSlot slot) {
  return slot == TextureSlot::kBaseColor || slot == TextureSlot::kEmission ||
         slot == TextureSlot::kSpecularColor;
}

// A normal map is blue on average, and a height map is gray.
bool IsHeightMap(const image::Bitmap& bitmap) {
  double blue_excess = 0;
  for (const uint32_t pixel : bitmap.rgba8) {
    blue_excess += (static_cast<double>(pixel >> 16 & 0xFF) - (pixel >> 8 & 0xFF)) / UINT8_MAX;
  }
  for (size_t i = 0; i < bitmap.rgb.size(); i += 3) {
    blue_excess += bitmap.rgb[i + 2] - bitmap.rgb[i + 1];
  }
  return std::abs(blue_excess) < 0.02 * bitmap.width * bitmap.height;
}

}  // namespace

PbrMaterial CreateDefaultMaterial(bool has_vertex_colors) {
  const float gray = has_vertex_colors ? 1 : 0.8F;
  return {.name = "default", .base_color = {gray, gray, gray}, .metallic = 0, .roughness = 0.5F};
}

void DecodeSrgbColors(std::vector<Float4>& colors) {
  const proto::Gamma srgb = CreateSrgbGamma();
  for (Float4& color : colors) {
    for (int channel = 0; channel < 3; ++channel) {
      const float encoded = color[channel] > 0 ? std::min(color[channel], 1.0F) : 0;
      color[channel] = image::SIMD_NAMESPACE::DecodeGamma(encoded, srgb).GetFirstLane();
    }
  }
}

void ModelBuilder::AddInput(const InputFile& file) {
  input_digest_ = ComputeSha256(
      input_digest_ + (file.digest.empty() ? ComputeSha256(*file.contents) : file.digest));
  input_bytes_ += file.contents->size();
}

void ModelBuilder::AddWarning(const std::string& message) {
  constexpr size_t kMaxWarnings = 50;
  const std::string warning =
      EscapeControlCharacters(fmt::format("\"{}\": {}", file_name_, message));
  if (warnings_.size() < kMaxWarnings && std::ranges::count(warnings_, warning) == 0) {
    warnings_.push_back(warning);
  }
}

absl::Status ModelBuilder::ReserveMemory(size_t element_count, size_t element_bytes) {
  const auto fits = [&](size_t max_bytes) {
    return element_bytes == 0 || element_count <= (max_bytes - reserved_bytes_) / element_bytes;
  };
  // No compression of real geometry approaches this ratio.
  constexpr size_t kMaxExpansion = 1000;
  const size_t max_plausible_bytes = (size_t{256} << 20) + kMaxExpansion * input_bytes_;
  if (!fits(max_plausible_bytes)) {
    return InvalidArgumentError("its counts declare more than {} MiB of geometry in {} bytes",
                                max_plausible_bytes >> 20, input_bytes_);
  }
  if (!fits(limits_.max_mesh_bytes)) {
    return ResourceExhaustedError("its geometry exceeds the limit of {} MiB",
                                  limits_.max_mesh_bytes >> 20);
  }
  reserved_bytes_ += element_count * element_bytes;
  return absl::OkStatus();
}

bool ModelBuilder::CheckImageFormat(const std::string& label, std::string_view contents) {
  if (image::HasImageSignature(contents)) return true;
  AddWarning(fmt::format(
      "the texture \"{}\" is skipped, since it is not a PNG, PPM, EXR, JPEG or Radiance HDR file",
      label));
  return false;
}

absl::StatusOr<uint32_t> ModelBuilder::AddImage(const std::string& label, std::string contents) {
  texture_bytes_ += std::min(contents.size(), GetRemainingTextureBytes());
  const absl::StatusOr<size_t> decoded_bytes =
      image::GetCompactBitmapBytes(contents, GetRemainingTextureBytes());
  RETURN_IF_ERROR(AddContext(decoded_bytes.status(), "the texture \"{}\"", label));
  texture_bytes_ += *decoded_bytes;
  images_.push_back({label, std::move(contents)});
  return images_.size() - 1;
}

uint32_t ModelBuilder::AddMaterial(PbrMaterial material, ImagesBySlot images) {
  pose_.materials.push_back(std::move(material));
  material_images_.push_back(std::move(images));
  return pose_.materials.size() - 1;
}

absl::StatusOr<uint32_t> ModelBuilder::AddMesh(TriangleMesh mesh, uint32_t material_index) {
  const bool has_zero_normal = NormalizeDirections(mesh.normals);
  if (NormalizeDirections(mesh.tangents) || mesh.normals.empty()) mesh.tangents.clear();
  RETURN_IF_ERROR(ValidateMesh(mesh));
  if (has_zero_normal) ReplaceZeroNormals(mesh);
  ConvertToGmlCoordinates(mesh);

  int tangent_uv_set = -1;
  for (const auto& [slot, image_index] : material_images_[material_index]) {
    const uint32_t uv_set = pose_.materials[material_index].GetTexture(slot).uv_set;
    if (!IsNormalSlot(slot) || !mesh.tangents.empty() || mesh.uv_sets[uv_set].empty()) continue;
    // Each corner may become a vertex.
    RETURN_IF_ERROR(ReserveMemory(3 * mesh.triangles.size(),
                                  sizeof(Float4) + 2 * sizeof(Float3) * mesh.morph_targets.size()));
    ComputeTangents(uv_set, mesh);
    tangent_uv_set = static_cast<int>(uv_set);
  }

  // Tangents depend on whether a texture file exists, which the input digest does not cover.
  mesh.digest =
      ComputeSha256(fmt::format("{} {} {} {} {}", kImporterRevision, input_digest_,
                                pose_.meshes.size(), tangent_uv_set, mesh.tangents.size()));
  // All imports of one file share their meshes.
  static WeakCache<TriangleMesh> cache;
  const std::string digest = mesh.digest;
  ASSIGN_OR_RETURN(std::shared_ptr<const TriangleMesh> shared_mesh, cache.GetOrCreate(digest, [&] {
    return std::make_shared<const TriangleMesh>(std::move(mesh));
  }));
  pose_.meshes.push_back(std::move(shared_mesh));
  return pose_.meshes.size() - 1;
}

absl::Status ModelBuilder::AddMeshInstance(TriangleMesh mesh, uint32_t material_index,
                                           const std::string& node_name) {
  if (mesh.triangles.empty()) return absl::OkStatus();
  RETURN_IF_ERROR(ReserveMemory(GetMemoryBytes(mesh), 1));
  mesh.triangles.shrink_to_fit();
  mesh.positions.shrink_to_fit();
  ASSIGN_OR_RETURN(const uint32_t mesh_index, AddMesh(std::move(mesh), material_index));
  pose_.instances.push_back({.mesh_index = mesh_index,
                             .material_index = material_index,
                             .node_name_index = static_cast<uint32_t>(pose_.node_names.size())});
  pose_.node_names.push_back(node_name.empty() ? "mesh" : node_name);
  return absl::OkStatus();
}

absl::Status ModelBuilder::DecodeTextures() {
  std::vector<absl::StatusOr<std::shared_ptr<const image::Texture>>> textures(images_.size());
  const auto decode_image = [&](size_t index) {
    proto::TextureSource source;
    source.set_file_contents(std::move(images_[index].contents));
    textures[index] = image::Texture::Decode(std::move(source));
  };
  tbb::parallel_for(size_t{0}, images_.size(), decode_image);

  std::map<uint32_t, bool> is_height_map;
  for (size_t i = 0; i < pose_.materials.size(); ++i) {
    for (const auto& [slot, image_index] : material_images_[i]) {
      const std::string& label = images_[image_index].label;
      RETURN_IF_ERROR(AddContext(textures[image_index].status(), "the texture \"{}\"", label));
      const image::Texture& texture = **textures[image_index];
      if (IsNormalSlot(slot)) {
        const auto [entry, is_new] = is_height_map.try_emplace(image_index);
        if (is_new) entry->second = IsHeightMap(texture.bitmap);
        if (entry->second) {
          AddWarning("its gray bump maps are skipped; only normal maps are supported");
          continue;
        }
      }
      pose_.materials[i].GetTexture(slot).texture =
          texture.GetVariant(IsColorSlot(slot) ? CreateSrgbGamma() : proto::Gamma());
    }
  }
  return absl::OkStatus();
}

absl::StatusOr<std::shared_ptr<const Model>> ModelBuilder::Finish() {
  RETURN_IF_ERROR(DecodeTextures());
  if (pose_.meshes.empty()) AddWarning("it has no triangles");
  return std::make_shared<const Model>(std::move(pose_), std::move(animator_),
                                       std::move(warnings_));
}

}  // namespace tessera::model
