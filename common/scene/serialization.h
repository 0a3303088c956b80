// Converts between a Scene and the serialized message of proto/scene.proto.
#pragma once

#include <cstddef>
#include <map>
#include <memory>
#include <string>

#include "common/scene/scene.h"

namespace tessera::scene {

// Equal scenes serialize to equal bytes. Image digests depend on these bytes, so a change of the
// encoding makes stored images out of date.
std::string SerializeScene(const Scene& scene);

struct SceneDigest {
  std::string digest;
  size_t size_bytes;
};

// Returns the SHA-256 and the size of SerializeScene(scene), without storing all of its bytes.
// Returns kResourceExhausted if the size exceeds protobuf's limit of 2 GiB.
absl::StatusOr<SceneDigest> ComputeSceneDigest(const Scene& scene);

using TexturesByDigest = std::map<std::string, std::shared_ptr<const image::Texture>>;
using MeshesByDigest = std::map<std::string, std::shared_ptr<const model::TriangleMesh>>;

// What the bytes of a scene refer to by digest, and do not contain.
struct SceneAssets {
  TexturesByDigest textures;
  MeshesByDigest meshes;
};

// Returns the assets of the shaders, the environment and the models of all shutter steps.
SceneAssets CollectAssets(const Scene& scene);

// `bytes` is untrusted: a returned scene is within the limits, and safe to shade and to render.
// Returns kDataLoss if `bytes` is malformed or refers to a digest that is in neither map.
absl::StatusOr<Scene> DeserializeScene(const std::string& bytes,
                                       const TexturesByDigest& textures = {},
                                       const MeshesByDigest& meshes = {});

}  // namespace tessera::scene
