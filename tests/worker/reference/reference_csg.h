// Intersects a line with a CSG node, for the reference renderer.
#pragma once

#include <cstdint>
#include <optional>
#include <vector>

#include "common/gml/vm/interpreter.h"
#include "common/scene/scene.h"

namespace tessera::test {

// Hits whose `t` differ by less than this are merged.
inline constexpr double kReferenceTolerance = 1e-7;

struct ReferenceHit {
  double t;
  math::Vector3 normal;  // not oriented or normalized
  uint32_t shader_index = 0;
  gml::ShaderArguments shader_arguments;
  std::optional<scene::Finish> material_override;
};

// Entries and exits in alternation, sorted by `t` over the entire line.
using ReferenceHits = std::vector<ReferenceHit>;

struct ReferenceDielectric {
  ReferenceHits hits;
  double transmission;
  double ior;
};

struct RayIntervals {
  ReferenceHits all_hits;
  // These two partition the solid into its opaque volume and each dielectric.
  ReferenceHits opaque_hits;
  std::vector<ReferenceDielectric> dielectrics;
};

RayIntervals IntersectSolid(const scene::Scene& scene, uint32_t node_index, math::Vector3 origin,
                            math::Vector3 direction);

}  // namespace tessera::test
