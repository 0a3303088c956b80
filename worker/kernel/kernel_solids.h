// CSG solids as the kernel reads them: plain data, whose arrays accel::SolidStorage owns.
//
// Any CSG tree is normalized to a union of terms. A term is an intersection of convex primitives,
// minus some subtrahends, each of which is a term again:
//
//   (a ∪ b) − c  =  (a − c) ∪ (b − c)        a ∩ b  =  a − (universe − b), unless one is convex
//
// The terms have one BVH, and so do all the subtrahends under each outermost difference, however
// the author nested the operators, so a ray pays only for the primitives near it. An instanced
// subtree (common/scene/instancing_plan.h) is a prototype: it is normalized once, into arrays of
// its own, and is a term wherever it is used.
#pragma once

#include <cstddef>
#include <cstdint>

#include "common/base/array_view.h"
#include "worker/kernel/bvh.h"
#include "worker/kernel/geometry/analytic_shape.h"
#include "worker/kernel/geometry/surface_attributes.h"

namespace tessera::kernel {

// One transformed shape. Where two surfaces coincide, that of the lower primitive index is visible.
// A term is identified by the index of its last primitive.
struct Primitive {
  AnalyticShape shape;
  int32_t next_in_term = kInvalidIndex;     // a lower index, or invalid at the end of the term
  int32_t subtrahend_list = kInvalidIndex;  // set on a term that has subtrahends
  int32_t shader_index = kInvalidIndex;     // an instance has one only if it is painted
};

// The fields of a primitive that traversal does not read.
struct PrimitiveShadingData {
  int32_t uv_transform = kInvalidIndex;     // set if its uv coordinates are needed
  int32_t paint_transform = kInvalidIndex;  // set if its shader takes a position
  SurfaceAttributes attributes;
  int32_t prototype = kInvalidIndex;  // set for an instance
  uint32_t solid_index = 0;           // its CSG node, for diagnostics and picking
  int32_t light = kInvalidIndex;      // set if it is sampled as an area light
  int32_t first_dielectric = 0;       // for an instance, the `first_index` of its DielectricVolume
};

// A transparent term. Unlike an opaque solid it is never split into several terms, since it must
// have no internal faces. An instance that contains dielectrics is one too, which stands for all of
// them.
struct DielectricVolume {
  int32_t term;  // kInvalidIndex for the inside of a mesh
  Aabb bounds;   // Its subtrahends are known only within these.
  float transmission;
  float ior;
  int32_t prototype = kInvalidIndex;  // set for an instance
  // Volumes are numbered as if every instance were a copy. This is the first that it stands for.
  int32_t first_index = 0;
};

// A term that is subtracted from the terms [minuend_begin, minuend_end).
struct Subtrahend {
  bool AppliesTo(int32_t minuend) const {
    return minuend >= minuend_begin && minuend < minuend_end;
  }

  int32_t term;
  int32_t minuend_begin;
  int32_t minuend_end;
};

// The subtrahends that may overlap one term: a few, which are listed, or else those in a BVH.
struct SubtrahendList {
  static constexpr size_t kMaxListed = 6;

  int32_t bvh_index = kInvalidIndex;  // invalid if they are listed
  uint32_t first_listed = 0;
  uint32_t listed_count = 0;
  bool all_convex = false;  // They are listed, and have no subtrahends of their own.
};

// Each is true if it is for any prototype.
struct SolidTraits {
  bool has_subtrahends = false;
  bool has_adjacent_dielectrics = false;  // whether the bounds of any two overlap
  bool has_instanced_dielectrics = false;
};

struct KernelSolids {
  const KernelSolids& GetPrototype(int32_t instance) const {
    return prototypes[shading_data[instance].prototype];
  }

  // `index` is in the numbering of DielectricVolume::first_index. The result is not an instance.
  const DielectricVolume& GetDielectricVolume(int32_t index) const {
    const KernelSolids* solids = this;
    while (solids->traits.has_instanced_dielectrics) {
      const DielectricVolume* volume = solids->dielectric_volumes.data();
      for (size_t count = solids->dielectric_volumes.size(); count > 1; count -= count / 2)
        volume += volume[count / 2].first_index <= index ? count / 2 : 0;
      if (volume->prototype == kInvalidIndex) return *volume;
      index -= volume->first_index;
      solids = &solids->prototypes[volume->prototype];
    }
    return solids->dielectric_volumes[index];
  }

  // These three are indexed alike.
  ArrayView<Primitive> primitives;
  ArrayView<PrimitiveShadingData> shading_data;
  ArrayView<ShapeResidual> residuals;
  ArrayView<Affine3f> transforms;

  // The leaves of the first are terms. Those of the others, and `listed_subtrahends`, index
  // `subtrahends`.
  ArrayView<Bvh> term_bvhs;
  ArrayView<Subtrahend> subtrahends;
  ArrayView<SubtrahendList> subtrahend_lists;
  ArrayView<PrimRef> listed_subtrahends;

  // Dielectrics are not in those. The leaves of their BVH index `dielectric_volumes`.
  ArrayView<DielectricVolume> dielectric_volumes;
  Bvh dielectric_bvh;

  ArrayView<KernelSolids> prototypes;
  SolidTraits traits;
  // Whether a ray can enter these solids more than once. A rigid group has only one instance.
  bool is_shared = false;
};

}  // namespace tessera::kernel
