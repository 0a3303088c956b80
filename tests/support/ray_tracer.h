// Runs the kernel's intersection queries on given rays, without a camera or an integrator.
#pragma once

#include <array>
#include <cstddef>
#include <cstdint>
#include <functional>
#include <map>
#include <memory>
#include <string_view>
#include <vector>

#include "common/math/vector3.h"
#include "worker/kernel/kernel_scene.h"

namespace tessera::test {

// Rays in render space, as a structure of arrays.
struct RayList {
  // `direction` must be of unit length.
  void Add(math::Vector3 origin, math::Vector3 direction, double t_max = math::kMaxRayDistance) {
    for (int axis = 0; axis < 3; ++axis) {
      origins[axis].push_back(static_cast<float>(origin[axis]));
      directions[axis].push_back(static_cast<float>(direction[axis]));
    }
    ends.push_back(static_cast<float>(t_max));
  }

  size_t size() const { return ends.size(); }
  math::Vector3 GetOrigin(size_t index) const {
    return {origins[0][index], origins[1][index], origins[2][index]};
  }
  math::Vector3 GetDirection(size_t index) const {
    return {directions[0][index], directions[1][index], directions[2][index]};
  }

  std::array<std::vector<float>, 3> origins;
  std::array<std::vector<float>, 3> directions;
  std::vector<float> ends;
  bool is_incoherent = false;
};

// The fields are those of kernel::HitQueue. For a miss, they keep their defaults.
struct TriangleHit {
  bool operator==(const TriangleHit&) const = default;

  int32_t instance = kernel::kInvalidIndex;
  int32_t triangle = kernel::kInvalidIndex;
  float distance = math::kInfinity;
  bool is_back_face = false;
  math::Vector3 geometric_normal;
  math::Vector3 incident_spawn_point;
  math::Vector3 transmitted_spawn_point;
};

// Each query returns the number of rays that hit, and fills its last argument unless that is null.
class RayTracer {
 public:
  virtual ~RayTracer() = default;

  virtual size_t IntersectClosest(const kernel::KernelScene& scene, const RayList& rays,
                                  std::vector<TriangleHit>* hits) = 0;
  virtual size_t IntersectOcclusion(const kernel::KernelScene& scene, const RayList& rays,
                                    std::vector<bool>* is_occluded) = 0;
};

// Has an entry for each instruction set that this processor supports, by its name.
inline auto& GetRayTracerFactories() {
  static std::map<std::string_view, std::function<std::unique_ptr<RayTracer>()>> factories;
  return factories;
}

}  // namespace tessera::test
