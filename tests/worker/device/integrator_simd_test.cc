// A second integrator needs one class, and one line to instantiate the tile renderer with it.

#include <memory>

#include "tests/support/gml.h"
#include "tests/support/rendered_image.h"
#include "tests/worker/simd_test.h"
#include "worker/device/cpu/cpu_tile_renderer.h"
#include "worker/kernel/geometry/ray_offset.h"

SIMD_BEGIN_TARGET();
namespace tessera::test::SIMD_NAMESPACE {
namespace {

using namespace device::SIMD_NAMESPACE;

// Makes a pixel red where the ray along its surface normal is not occluded.
template <DeviceStages Stages>
class NormalOcclusionIntegrator {
 public:
  explicit NormalOcclusionIntegrator(Stages& stages) : stages_(stages) {}

  void Integrate(Wavefront& wavefront, Film& film) {
    auto& [rays, stream, hits] = wavefront;
    stream.packet_count = 0;
    for (int index = 0; index < rays.count; index += kSimdWidth) {
      VFloat3 origin = ComputeSpawnPoint(rays.origins.Load(index), rays.directions.Load(index),
                                         hits.distances.Load(index));
      stream.AddPacket(RayPacket::Create(origin, hits.normals.Load(index)), hits.GetHitMask(index),
                       kernel::kMaxRayDistance, hits.primitives.Load(index));
    }
    stages_.IntersectShadow(stream);
    for (int index = 0; index < rays.count; index += kSimdWidth) {
      film.AddSample<1>(Channel::kRed, &rays.pixel_indices.values[index], rays.count - index,
                        stream.t_max[index / kSimdWidth] != kInactiveRay, {1.0F});
    }
  }

 private:
  Stages& stages_;
};

std::unique_ptr<device::TileRenderer> MakeOcclusionRenderer() {
  return std::make_unique<CpuTileRenderer<NormalOcclusionIntegrator>>();
}

void CheckRunsSecondIntegrator() {
  // A wall faces the camera, and a block behind the camera covers its left half.
  const RenderedImage image(
      EvaluateFirstRequest(WrapInAmbientScene(
          MakeMatteShader("0.5 0.5 0.5") + "/s s plane -90.0 rotatex 0.0 0.0 2.0 translate s cube "
                                           "20.0 uscale -20.0 -10.0 -30.0 translate union",
          8, 4)),
      {kIsaName, MakeOcclusionRenderer});
  for (int x = 0; x < image.width(); ++x)
    EXPECT_EQ(image.GetChannelValue("R", x, 1), x < 4 ? 0 : 1) << x;
}

}  // namespace
}  // namespace tessera::test::SIMD_NAMESPACE
SIMD_END_TARGET();

SIMD_TEST(TileRenderer, RunsSecondIntegrator)
