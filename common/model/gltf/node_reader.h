// Reads the nodes of a glTF file, and the meshes, skins, cameras and lights of its default scene.
#pragma once

#include "common/model/gltf/document.h"
#include "common/model/gltf/scene_graph.h"

namespace tessera::model::gltf {

// Adds the meshes, materials and node names to the document's builder. The result has no animation.
absl::StatusOr<SceneGraph> ReadNodes(Document& document);

}  // namespace tessera::model::gltf
