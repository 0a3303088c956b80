// Converts transformed CSG primitives to the kernel's canonical shapes.
#pragma once

#include <utility>

#include "common/math/aabb.h"
#include "common/math/affine.h"
#include "common/scene/csg_node.h"
#include "worker/kernel/geometry/analytic_shape.h"

namespace tessera::accel {

// With `is_complement`, which only a plane allows, returns the space outside the primitive.
kernel::DoubleAnalyticShape MakeAnalyticShape(scene::CsgNodeType type,
                                              const math::Affine& object_from_render,
                                              bool is_complement);
kernel::DoubleAnalyticShape MakeInstanceShape(const math::Affine& object_from_render);
kernel::DoubleAnalyticShape MakeUniverseShape(const math::Aabb& bounds);

// The inverse of kernel::JoinShapePrecision.
std::pair<kernel::AnalyticShape, kernel::ShapeResidual> SplitShapePrecision(
    const kernel::DoubleAnalyticShape& shape);

math::Aabb ComputeShapeBounds(scene::CsgNodeType type, const math::Affine& render_from_object);

kernel::Affine3f MakeAffine3f(const math::Affine& transform);

}  // namespace tessera::accel
