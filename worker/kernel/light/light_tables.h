// Lights as the kernel reads them: plain data in render space, which accel/light/ builds.
#pragma once

#include <cstdint>

#include "common/base/array.h"
#include "common/base/array_view.h"
#include "common/image/texture_view.h"

namespace tessera::kernel {

enum class LightType : uint8_t { kDirectional, kPoint, kSpot };

// A delta light, which no ray can hit. `color` is what it adds to a white matte surface that faces
// it, before attenuation: its irradiance over π.
struct CompiledLight {
  LightType type;
  // A glTF light falls off with the square of the distance, and a spot fades between the cosines.
  bool is_physical;
  Array<float, 3> color;
  Array<float, 3> position;
  Array<float, 3> reverse_direction;  // the unit vector opposite to the light's direction
  float cutoff_cosine;
  float inner_cosine;
  float spot_exponent;
};

// Each comment says what Emitter::position and Emitter::edges hold.
// NOLINTNEXTLINE(performance-enum-size): it is loaded as a vector lane.
enum class EmitterType : int32_t {
  kTriangle,          // a vertex, and the two edges from it
  kTexturedTriangle,  // the same, where a texture or alpha modulates the radiance
  kSphere,            // the center of a solid, and its radius as the first number
  kBox,               // a corner of a parallelepiped around a solid, and the three edges from it
  kDelta,             // the first number's bits are an index into KernelLights::delta_lights
};

// A leaf of the light BVH.
struct alignas(64) Emitter {
  Array<float, 3> radiance{};  // exact for kTriangle, and otherwise an estimate
  EmitterType type = EmitterType::kTriangle;
  Array<float, 3> position{};
  Array<Array<float, 3>, 3> edges{};
};

// What the importance of some emitters to a point is estimated from.
struct LightBounds {
  Array<float, 3> center;
  float radius;
  // The emitters' mean normal, up to sign. Its length falls from 1 to 0 as their normals diverge.
  Array<float, 3> axis;
  float power;
};

// The nodes of the binary light BVH are in preorder, and its leaves are in the order of `emitters`.
struct alignas(64) LightBvhNode {
  Array<LightBounds, 2> children;
};

// The probabilities with which a square of the environment's importance map is subdivided.
struct alignas(16) QuadtreeNode {
  float left;
  float top_if_left;
  float top_if_right;
};

struct KernelEnvironment {
  bool has_map() const { return map.width > 0; }
  bool is_sampled() const { return level_count > 0; }

  image::TextureView map;  // equirectangular
  float strength = 1;
  // The right, up and forward axes of the map, or of the world if there is no map.
  Array<Array<float, 3>, 3> axes{};

  // The importance map of `map` or of the background shader has 2^level_count columns and half as
  // many rows. It is the top half of the quadtree, whose levels are stored by rows, root first.
  int32_t level_count = 0;
  ArrayView<QuadtreeNode> quadtree;
  ArrayView<float> densities;  // of each cell, with respect to area in the unit square
};

struct KernelLights {
  // The first `enumerated_count` are sampled at every vertex, and the rest are among `emitters`.
  ArrayView<CompiledLight> delta_lights;
  int32_t enumerated_count = 0;

  ArrayView<Emitter> emitters;
  ArrayView<LightBvhNode> bvh_nodes;
  ArrayView<int32_t> bvh_left_counts;  // the number of emitters under each node's first child
  // Maps a hit's light index to an index into `emitters`, or to -1 if it is never sampled.
  ArrayView<int32_t> emitter_indices;
  // The number of emitter samples among which each vertex chooses one to trace a shadow ray to.
  int32_t candidate_count = 1;

  KernelEnvironment environment;

  // Without multiple importance sampling, light sampling alone accounts for every direction that it
  // can generate. Only tests clear this.
  bool uses_mis = true;
};

}  // namespace tessera::kernel
