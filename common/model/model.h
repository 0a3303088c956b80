// An imported model file. It is immutable, so any thread may use it.
#pragma once

#include <cstddef>
#include <cstdint>
#include <functional>
#include <memory>
#include <string>
#include <vector>

#include "common/math/aabb.h"
#include "common/model/posed_model.h"

namespace tessera::model {

class Model {
 public:
  // Updates a copy of the initial pose to the state at `seconds`.
  using Animator = std::function<void(double seconds, PosedModel& pose)>;

  // `animator` is null for a static model.
  Model(PosedModel initial_pose, Animator animator, std::vector<std::string> warnings);

  // Returns the model at `seconds`. A static model returns the same pointer for every time.
  std::shared_ptr<const PosedModel> Pose(double seconds) const;

  bool is_animated() const { return animator_ != nullptr; }
  // Each is a sentence for the user that names the file.
  const std::vector<std::string>& warnings() const { return warnings_; }
  // Counts each instance of a mesh.
  uint64_t triangle_count() const { return triangle_count_; }
  // The memory of the distinct meshes, and of the distinct textures.
  size_t mesh_bytes() const { return mesh_bytes_; }
  size_t texture_bytes() const { return texture_bytes_; }

 private:
  std::shared_ptr<const PosedModel> initial_pose_;
  Animator animator_;
  std::vector<std::string> warnings_;
  uint64_t triangle_count_ = 0;
  size_t mesh_bytes_ = 0;
  size_t texture_bytes_ = 0;
};

// Returns the box, in model space, around the transformed boxes of the deformed meshes of `pose`.
// It visits the triangles of each mesh once, and is empty if there is no instance.
math::Aabb ComputeBounds(const PosedModel& pose);

}  // namespace tessera::model
