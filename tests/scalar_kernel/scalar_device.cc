#include "tests/scalar_kernel/scalar_device.h"

#include <shared_kernel_headers.h>

#include <cstdint>
#include <iterator>
#include <memory>

#if defined(HWY_TARGET) || defined(GOOGLE_PROTOBUF_VERSION) || defined(ABSL_NAMESPACE_BEGIN)
#error "a shared kernel header includes Highway, protobuf or Abseil"
#endif

namespace tessera::test {
namespace {

using namespace kernel;
using namespace kernel::scalar;

class ScalarStages {
 public:
  explicit ScalarStages(const KernelScene& scene) : scene_(scene) {}

  void IntersectClosest(RayStream& stream, const SoaArray<int32_t>& /*media*/,
                        HitQueue& hits) const {
    hits.packet_count = stream.packet_count;
    for (int ray = 0; ray < stream.packet_count; ++ray) {
      const int32_t primitive = FindClosestPrimitive(stream, ray);
      hits.primitives.Store(ray, primitive);
      hits.distances.Store(ray, primitive == kInvalidIndex ? VFloat(kInfinity) : stream.t_max[ray]);
    }
  }

  void IntersectShadow(RayStream& stream) const {
    for (int ray = 0; ray < stream.packet_count; ++ray) {
      if (FindClosestPrimitive(stream, ray) != kInvalidIndex) stream.t_max[ray] = kInactiveRay;
    }
  }

  void ComputeSurfaceInteractions(const RayStream& stream, HitQueue& hits) const {
    for (int ray = 0; ray < stream.packet_count; ++ray) {
      if (!hits.GetHitMask(ray).Any()) continue;
      const Primitive& primitive = scene_.primitives[hits.primitives.values[ray]];
      const HitPoint hit = HitPoint::FromRay(stream.packets[ray], hits.distances.Load(ray));
      const FaceNormal face = ComputeFaceNormal(primitive.shape, hit);
      hits.normals.Store(ray, NormalizeAndFaceForward(face.normal, hit.ray_direction));
      hits.min_light_cosines.Store(ray, 0);
      hits.BindShader<MaterialType::kPhong>(scene_, ray, hits.GetHitMask(ray),
                                            primitive.shader_index, face.face,
                                            [&] { return hit.position; });
    }
  }

  // The scenes that this device accepts need none of these.
  void IntersectDielectrics(RayStream& /*stream*/, const SoaArray<int32_t>& /*media*/,
                            HitQueue& /*hits*/) {}
  void EvaluateShaders(HitQueue& /*hits*/) {}
  void ReportRayLimitExceeded() {}
  RayQueue& GetSpareQueue(int /*index*/) { return spare_queue_; }
  static bool IsAborted() { return false; }
  static int64_t max_rays_per_sample() { return 0; }

  const KernelScene& scene() const { return scene_; }
  RenderStats& stats() { return stats_; }

 private:
  // Shortens the ray's t_max to the hit.
  int32_t FindClosestPrimitive(RayStream& stream, int ray) const {
    int32_t closest = kInvalidIndex;
    for (int32_t primitive = 0; primitive < std::ssize(scene_.primitives); ++primitive) {
      const auto [t_enter, t_exit] =
          IntersectShape(scene_.primitives[primitive].shape, stream.packets[ray]);
      if (((stream.skipped_primitives[ray] != primitive) & (t_enter > 0) &
           (t_enter <= Min(t_exit, stream.t_max[ray])))
              .Any()) {
        stream.t_max[ray] = t_enter;
        closest = primitive;
      }
    }
    return closest;
  }

  const KernelScene& scene_;
  RenderStats stats_;
  RayQueue spare_queue_;
};

}  // namespace

std::array<float, 3> RenderPixelWithScalarKernel(const KernelScene& scene, int x, int y) {
  const auto stages = std::make_unique<ScalarStages>(scene);
  const auto wavefront = std::make_unique<Wavefront>();
  const auto film = std::make_unique<Film>();
  GenerateCameraRays(scene.camera, PixelSampler(1), 0, {x, y, 1, 1}, wavefront->rays);
  TraceRays(*stages, *wavefront);
  std::make_unique<WhittedIntegrator<ScalarStages>>(*stages)->Integrate(*wavefront, *film);
  return {(*film)[Channel::kRed].values[0], (*film)[Channel::kGreen].values[0],
          (*film)[Channel::kBlue].values[0]};
}

}  // namespace tessera::test
