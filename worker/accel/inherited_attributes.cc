#include "worker/accel/inherited_attributes.h"

#include "worker/accel/analytic_shape.h"

namespace tessera::accel {

void ApplyModifier(const scene::CsgNode& modifier, InheritedAttributes& attributes,
                   const scene::Scene& scene, std::vector<kernel::Affine3f>& transforms) {
  const auto operand = static_cast<int32_t>(modifier.second_operand);
  switch (modifier.type) {
    case scene::CsgNodeType::kTransformed:
      attributes.render_from_object = attributes.render_from_object * scene.transforms[operand];
      return;
    case scene::CsgNodeType::kPaint:
    case scene::CsgNodeType::kMaterial:
      if (attributes.paint_shader != kernel::kInvalidIndex) return;
      attributes.paint_shader = operand;
      attributes.paint_transform = AddTransform(
          attributes.render_from_object.Inverse().value_or(math::Affine()), transforms);
      return;
    case scene::CsgNodeType::kFinish:
      return attributes.surface.FillFrom({.material_override = operand});
    case scene::CsgNodeType::kEmission:
      return attributes.surface.FillFrom({.emission = operand});
    case scene::CsgNodeType::kLabel:
      return attributes.surface.FillFrom({.label = operand});
    default:
      return;
  }
}

int32_t AddTransform(const math::Affine& object_from_render,
                     std::vector<kernel::Affine3f>& transforms) {
  transforms.push_back(MakeAffine3f(object_from_render));
  return static_cast<int32_t>(transforms.size() - 1);
}

}  // namespace tessera::accel
