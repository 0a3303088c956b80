#include "tests/support/ray_tracer.h"

#include <algorithm>

#include "tests/worker/simd_isa_name.h"
#include "worker/kernel/cpu/scene_intersector.h"

SIMD_BEGIN_TARGET();
namespace tessera::test::SIMD_NAMESPACE {
namespace {

using namespace kernel;
using namespace kernel::SIMD_NAMESPACE;

class KernelRayTracer : public RayTracer {
 public:
  size_t IntersectClosest(const KernelScene& scene, const RayList& rays,
                          std::vector<TriangleHit>* hits) override {
    size_t hit_count = 0;
    for (size_t first = 0; first < rays.size(); first += kPixelsPerBlock) {
      const int ray_count = LoadStream(rays, first);
      intersector_.IntersectClosest(scene, stream_, media_, hits_);
      for (int index = 0; index < ray_count; index += kSimdWidth)
        hit_count += hits_.GetHitMask(index).CountTrue();
      for (int ray = 0; hits != nullptr && ray < ray_count; ++ray) hits->push_back(GetHit(ray));
    }
    return hit_count;
  }

  size_t IntersectOcclusion(const KernelScene& scene, const RayList& rays,
                            std::vector<bool>* is_occluded) override {
    size_t hit_count = 0;
    for (size_t first = 0; first < rays.size(); first += kPixelsPerBlock) {
      const int ray_count = LoadStream(rays, first);
      intersector_.IntersectOcclusion(scene, stream_, media_);
      for (int index = 0; index < ray_count; index += kSimdWidth) {
        const VMask lanes =
            VMask::FirstN(ray_count - index) & (stream_.t_max[index / kSimdWidth] == kInactiveRay);
        hit_count += lanes.CountTrue();
      }
      for (int ray = 0; is_occluded != nullptr && ray < ray_count; ++ray) {
        is_occluded->push_back(ExtractLane(stream_.t_max[ray / kSimdWidth], ray % kSimdWidth) ==
                               kInactiveRay);
      }
    }
    return hit_count;
  }

 private:
  // Fills `stream_` with the rays from `first` on, and returns their number.
  int LoadStream(const RayList& rays, size_t first) {
    const int ray_count = static_cast<int>(std::min<size_t>(kPixelsPerBlock, rays.size() - first));
    stream_.packet_count = 0;
    stream_.is_incoherent = rays.is_incoherent;
    for (int index = 0; index < ray_count; index += kSimdWidth) {
      const auto load = [&](const std::vector<float>& values) SIMD_LAMBDA {
        if (index + kSimdWidth <= ray_count) return VFloat::Load(&values[first + index]);
        Array<float, kSimdWidth> padded{};
        std::copy_n(&values[first + index], ray_count - index, padded.data());
        return VFloat::Load(padded.data());
      };
      media_.Store(index, kInvalidIndex);
      stream_.alpha_seeds[stream_.packet_count] = VInt::Iota() + static_cast<int>(first + index);
      stream_.AddPacket(
          RayPacket::Create(
              {load(rays.origins[0]), load(rays.origins[1]), load(rays.origins[2])},
              {load(rays.directions[0]), load(rays.directions[1]), load(rays.directions[2])}),
          VMask::FirstN(ray_count - index), load(rays.ends), kInvalidIndex);
    }
    return ray_count;
  }

  TriangleHit GetHit(int ray) const {
    if (hits_.mesh_instances.values[ray] == kInvalidIndex) return {};
    const auto get_first = [](const VFloat3& vector) SIMD_LAMBDA {
      return math::Vector3{vector.x.GetFirstLane(), vector.y.GetFirstLane(),
                           vector.z.GetFirstLane()};
    };
    return {hits_.mesh_instances.values[ray],
            hits_.triangles.values[ray],
            hits_.distances.values[ray],
            hits_.is_back_face.values[ray] != 0,
            get_first(hits_.geometric_normals.Load(ray)),
            get_first(hits_.GetSpawnPoint(ray, kIncidentSide)),
            get_first(hits_.GetSpawnPoint(ray, kTransmittedSide))};
  }

  SceneIntersector intersector_;
  RayStream stream_;
  SoaArray<int32_t> media_;
  HitQueue hits_;
};

std::unique_ptr<RayTracer> MakeRayTracer() { return std::make_unique<KernelRayTracer>(); }

}  // namespace
}  // namespace tessera::test::SIMD_NAMESPACE
SIMD_END_TARGET();

namespace tessera::test::SIMD_NAMESPACE {
namespace {

// NOLINTNEXTLINE(bugprone-throwing-static-initialization)
[[maybe_unused]] const bool kIsRegistered =
    IsIsaSupported() && GetRayTracerFactories().emplace(kIsaName, MakeRayTracer).second;

}  // namespace
}  // namespace tessera::test::SIMD_NAMESPACE
