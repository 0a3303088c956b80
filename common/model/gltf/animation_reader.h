// Reads the animations of a glTF file.
#pragma once

#include "common/model/gltf/document.h"
#include "common/model/gltf/scene_graph.h"

namespace tessera::model::gltf {

// Sets the channels of `graph`, and marks the nodes and meshes that they change. Of the channels
// for one property, only the first is kept. The rest of `graph` must be complete.
absl::Status ReadAnimations(Document& document, SceneGraph& graph);

}  // namespace tessera::model::gltf
