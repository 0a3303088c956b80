// The parameters of a BSDF at one point in each lane, to which every kind of material is converted.
#pragma once

#include "worker/kernel/base.h"

namespace tessera::kernel::SIMD_NAMESPACE {

struct SurfaceMaterial {
  // These are of unit length, and on the viewer's side of the surface.
  VFloat3 geometric_normal;
  VFloat3 normal;
  VFloat3 clearcoat_normal;

  VFloat3 color;
  VFloat roughness;

  // The weights of the parts of the mixture, each of which `color` tints. They sum to 1, except on
  // a GML surface.
  VFloat diffuse;
  VFloat metallic;
  VFloat transmission;
  VFloat mirror;

  // Scales the reflection of the nonmetallic parts.
  VFloat specular;
  // The reflectance at normal incidence of the interface over the diffuse part.
  VFloat3 dielectric_f0;

  // The index of refraction on the viewer's side, over that on the other side.
  VFloat ior_ratio;
  VMask is_thin;   // Transmitted light leaves the surface again at once, unrefracted.
  VMask is_phong;  // The transmissive part ignores `specular`, and tints its reflection too.

  VFloat clearcoat;
  VFloat clearcoat_roughness;
};

}  // namespace tessera::kernel::SIMD_NAMESPACE
