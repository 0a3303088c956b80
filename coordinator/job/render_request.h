// The scene and the image parameters of one evaluated `render` call.
#pragma once

#include <memory>
#include <string>

#include "common/base/diagnostic.h"
#include "common/gml/vm/limits.h"
#include "common/image/image_writer.h"
#include "common/scene/serialization.h"

namespace tessera::job {

// A scene and the digest that identifies it to workers. Thread-safe.
class HashedScene {
 public:
  static absl::StatusOr<std::shared_ptr<const HashedScene>> Create(scene::Scene scene);

  const scene::Scene& scene() const { return scene_; }
  const std::string& digest() const { return digest_; }
  size_t serialized_size() const { return serialized_size_; }

 private:
  HashedScene(scene::Scene scene, scene::SceneDigest scene_digest);

  const scene::Scene scene_;
  const std::string digest_;
  const size_t serialized_size_;
};

struct RenderRequest {
  std::string file_name;  // the operand of `render`
  SourceLocation call_location;
  std::shared_ptr<const HashedScene> scene;
  image::ImageHeader header;
  gml::Limits limits;
};

}  // namespace tessera::job
