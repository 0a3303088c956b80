#include "coordinator/job/render_request.h"

#include <utility>

namespace tessera::job {

absl::StatusOr<std::shared_ptr<const HashedScene>> HashedScene::Create(scene::Scene scene) {
  ASSIGN_OR_RETURN(scene::SceneDigest scene_digest, scene::ComputeSceneDigest(scene));
  return std::shared_ptr<const HashedScene>(
      new HashedScene(std::move(scene), std::move(scene_digest)));
}

HashedScene::HashedScene(scene::Scene scene, scene::SceneDigest scene_digest)
    : scene_(std::move(scene)),
      digest_(std::move(scene_digest.digest)),
      serialized_size_(scene_digest.size_bytes) {}

}  // namespace tessera::job
