// Collects what a format's reader finds, within the limits, and converts it to GML's coordinates.
#pragma once

#include <cstddef>
#include <cstdint>
#include <map>
#include <memory>
#include <string>
#include <string_view>
#include <utility>
#include <vector>

#include "common/base/status.h"
#include "common/model/import.h"

namespace tessera::model {

inline bool IsNormalSlot(TextureSlot slot) {
  return slot == TextureSlot::kNormal || slot == TextureSlot::kClearcoatNormal;
}

// The material of a mesh from a format other than glTF, where the file specifies none.
PbrMaterial CreateDefaultMaterial(bool has_vertex_colors);

// Converts the color components of each of `colors` from sRGB to linear.
void DecodeSrgbColors(std::vector<Float4>& colors);

class ModelBuilder {
 public:
  // `read_file` must outlive the builder.
  ModelBuilder(std::string file_name, const ReadFileFunction& read_file, const ImportLimits& limits)
      : file_name_(std::move(file_name)), read_file_(read_file), limits_(limits) {}

  const ReadFileFunction& read_file() const { return read_file_; }
  PosedModel& pose() { return pose_; }
  void set_animator(Model::Animator animator) { animator_ = std::move(animator); }

  // Must be called for each file that affects a mesh, before that mesh is added, since the digests
  // of the meshes are derived from those of the files.
  void AddInput(const InputFile& file);

  // Ignores a repeated `message`.
  void AddWarning(const std::string& message);
  void WarnOfPointsAndLines() { AddWarning("its points and lines are skipped"); }

  // Counts `element_count` elements against the memory limit. Call it before an allocation whose
  // size the file only declares.
  absl::Status ReserveMemory(size_t element_count, size_t element_bytes);

  // Returns whether the image `contents` has a supported format, and otherwise adds a warning.
  // Messages name the image as `label`.
  bool CheckImageFormat(const std::string& label, std::string_view contents);
  // Returns the index of the image `contents`, which Finish decodes.
  absl::StatusOr<uint32_t> AddImage(const std::string& label, std::string contents);
  size_t GetRemainingTextureBytes() const { return limits_.max_texture_bytes - texture_bytes_; }

  using ImagesBySlot = std::map<TextureSlot, uint32_t>;
  // Returns the index of `material`, whose textures Finish sets from `images`.
  uint32_t AddMaterial(PbrMaterial material, ImagesBySlot images = {});

  // Validates `mesh`, which has the file's right-handed coordinates and a v that points up, adds
  // the tangents that its material needs, and returns its index.
  absl::StatusOr<uint32_t> AddMesh(TriangleMesh mesh, uint32_t material_index);
  // Like AddMesh, but also reserves its memory and adds one untransformed instance. An empty
  // `node_name` stands for "mesh". A mesh with no triangle is ignored.
  absl::Status AddMeshInstance(TriangleMesh mesh, uint32_t material_index,
                               const std::string& node_name);

  absl::StatusOr<std::shared_ptr<const Model>> Finish();

 private:
  struct Image {
    std::string label;
    std::string contents;
  };

  absl::Status DecodeTextures();

  const std::string file_name_;
  const ReadFileFunction& read_file_;
  const ImportLimits limits_;
  std::string input_digest_;
  size_t input_bytes_ = 0;
  size_t reserved_bytes_ = 0;
  size_t texture_bytes_ = 0;
  PosedModel pose_;
  Model::Animator animator_;
  std::vector<Image> images_;
  std::vector<ImagesBySlot> material_images_;
  std::vector<std::string> warnings_;
};

}  // namespace tessera::model
