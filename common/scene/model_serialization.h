// The part of serialization.h that converts the models of a scene.
#pragma once

#include <string>
#include <vector>

#include "common/model/posed_model.h"
#include "common/scene/serialization.h"
#include "proto/scene.pb.h"

namespace tessera::scene {

// Omits the cameras and the lights of `model`.
void EncodeModel(const model::PosedModel& model, proto::PosedModel& message);

// Returns false if `message` is malformed, or refers to a digest that is in neither map.
bool DecodeModel(const proto::PosedModel& message, const TexturesByDigest& textures,
                 const MeshesByDigest& meshes, model::PosedModel& model);

// Returns one transform for each twelve `elements`, and ignores any remainder.
std::vector<math::Affine> DecodeTransforms(const google::protobuf::RepeatedField<double>& elements);
void EncodeTransform(const math::Affine& transform,
                     google::protobuf::RepeatedField<double>& elements);

// Returns the element of `assets` that has `digest`, or null.
template <typename AssetsByDigest>
auto FindAsset(const AssetsByDigest& assets, const std::string& digest) {
  const auto entry = assets.find(digest);
  return entry == assets.end() ? nullptr : entry->second;
}

}  // namespace tessera::scene
