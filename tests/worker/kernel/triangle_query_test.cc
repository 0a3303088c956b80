// Properties of ray queries on triangles. Render space is world space in all these scenes.

#include <gtest/gtest.h>

#include <algorithm>
#include <cmath>
#include <optional>
#include <random>
#include <tuple>
#include <utility>
#include <vector>

#include "tests/support/ray_tracer.h"
#include "tests/worker/test_meshes.h"

namespace tessera::test {
namespace {

using math::Affine;
using math::Vector3;

// Returns the closest hits of `rays`. Checks that every instruction set and both traversals give
// the same bits, and that occlusion queries agree with them.
std::vector<TriangleHit> TraceEveryWay(const accel::CompiledScene& scene, RayList rays) {
  std::vector<TriangleHit> first_hits;
  for (const auto& [isa_name, make_tracer] : GetRayTracerFactories()) {
    for (const bool is_incoherent : {false, true}) {
      SCOPED_TRACE(testing::Message() << isa_name << ", is_incoherent " << is_incoherent);
      rays.is_incoherent = is_incoherent;
      std::vector<TriangleHit> hits;
      std::vector<bool> is_occluded;
      make_tracer()->IntersectClosest(scene.kernel_scene, rays, &hits);
      make_tracer()->IntersectOcclusion(scene.kernel_scene, rays, &is_occluded);
      if (first_hits.empty()) first_hits = hits;
      int difference_count = 0;
      for (size_t ray = 0; ray < rays.size(); ++ray) {
        if (hits[ray] != first_hits[ray] || is_occluded[ray] != (hits[ray].instance >= 0))
          ++difference_count;
      }
      EXPECT_EQ(difference_count, 0);
    }
  }
  EXPECT_EQ(first_hits.size(), rays.size());
  return first_hits;
}

int CountHits(const std::vector<TriangleHit>& hits) {
  return static_cast<int>(
      std::ranges::count_if(hits, [](const TriangleHit& hit) { return hit.instance >= 0; }));
}

Affine GenerateRotation(std::mt19937& random) {
  std::uniform_real_distribution<double> degrees(0, 360);
  return Affine::Rotate(0, degrees(random)) * Affine::Rotate(1, degrees(random));
}

// Returns triangles of very different sizes and shapes, so that some are split.
model::TriangleMesh GenerateTriangleSoup(uint32_t triangle_count, std::mt19937& random) {
  std::uniform_real_distribution<double> uniform(0, 1);
  model::TriangleMesh mesh;
  for (uint32_t index = 0; index < triangle_count; ++index) {
    const Vector3 corner = GenerateDirection(random) * uniform(random);
    mesh.positions.push_back(ToFloats(corner));
    for (int edge = 0; edge < 2; ++edge) {
      mesh.positions.push_back(
          ToFloats(corner + GenerateDirection(random) * std::pow(0.01, uniform(random))));
    }
    mesh.triangles.push_back({3 * index, 3 * index + 1, 3 * index + 2});
  }
  return mesh;
}

// The Möller-Trumbore test in double, on every triangle of `model`. Returns nothing if a ray passes
// so near an edge, or two hits are so close, that rounding could decide.
std::optional<TriangleHit> IntersectByBruteForce(const model::PosedModel& model, Vector3 origin,
                                                 Vector3 direction, double t_max) {
  constexpr double kMargin = 1e-3;
  TriangleHit closest;
  for (int32_t instance = 0; instance < std::ssize(model.instances); ++instance) {
    const Affine mesh_from_world = model.instances[instance].model_from_mesh.Inverse().value();
    const Vector3 start = mesh_from_world * origin;
    const Vector3 step = mesh_from_world.TransformVector(direction);
    const model::TriangleMesh& mesh = *model.meshes[0];
    for (int32_t triangle = 0; triangle < std::ssize(mesh.triangles); ++triangle) {
      const auto& [first, second, third] = mesh.triangles[triangle].elements;
      const Vector3 corner = ToVector3(mesh.positions[first]);
      const Vector3 first_edge = ToVector3(mesh.positions[second]) - corner;
      const Vector3 second_edge = ToVector3(mesh.positions[third]) - corner;
      const double determinant = Dot(first_edge, Cross(step, second_edge));
      const double u = Dot(start - corner, Cross(step, second_edge)) / determinant;
      const double v = Dot(step, Cross(start - corner, first_edge)) / determinant;
      const double t = Dot(second_edge, Cross(start - corner, first_edge)) / determinant;
      const double inset = std::min({u, v, 1 - u - v, t, t_max - t, closest.distance - t});
      if (std::abs(inset) < kMargin) return std::nullopt;
      if (inset > 0) closest = {instance, triangle, static_cast<float>(t), determinant < 0};
    }
  }
  return closest;
}

TEST(TriangleQuery, MatchesBruteForce) {
  std::mt19937 random(1);  // NOLINT(bugprone-random-generator-seed)
  int compared_hit_count = 0;
  for (const auto& [triangle_count, instance_count, is_animated] :
       {std::tuple(1, 1, false), {600, 1, false}, {60, 10, false}, {30, 20, true}}) {
    std::vector<Affine> transforms;
    transforms.reserve(instance_count);
    for (int index = 0; index < instance_count; ++index) {
      transforms.push_back(Affine::Translate(GenerateDirection(random)) * GenerateRotation(random) *
                           Affine::Scale({index % 2 == 0 ? 1.0 : -0.7, 1.3, 0.6}));
    }
    const model::PosedModel model =
        MakeModel(ShareMesh(GenerateTriangleSoup(triangle_count, random)), transforms, is_animated);
    RayList rays;
    for (int bundle = 0; bundle < 64; ++bundle) {
      const Vector3 origin = GenerateDirection(random) * (bundle % 4);
      const Vector3 target = GenerateDirection(random) * 0.7;
      for (int index = 0; index < 16; ++index) {
        rays.Add(origin, Normalize(target + GenerateDirection(random) * 0.02 - origin),
                 index % 3 == 0 ? 2 : 100);
      }
    }
    const std::vector<TriangleHit> hits =
        TraceEveryWay(CompileTestScene(MakeModelScene(model)), rays);
    for (size_t ray = 0; ray < rays.size(); ++ray) {
      const std::optional<TriangleHit> expected =
          IntersectByBruteForce(model, rays.GetOrigin(ray), rays.GetDirection(ray), rays.ends[ray]);
      if (!expected) continue;
      ASSERT_EQ(hits[ray].instance, expected->instance) << "ray " << ray;
      ASSERT_EQ(hits[ray].triangle, expected->triangle) << "ray " << ray;
      if (expected->instance < 0) continue;
      ASSERT_NEAR(hits[ray].distance, expected->distance, 1e-4);
      ASSERT_EQ(hits[ray].is_back_face, expected->is_back_face);
      ++compared_hit_count;
    }
  }
  EXPECT_GT(compared_hit_count, 800);
}

TEST(TriangleQuery, IsWatertightAtEdgesAndVertices) {
  std::mt19937 random(2);  // NOLINT(bugprone-random-generator-seed)
  std::uniform_real_distribution<double> uniform(0, 1);
  for (const double radius : {1e-4, 1.0, 1e6}) {
    // With two rings the mesh is an octahedron, whose edges lie in the faces of its boxes.
    for (const uint32_t ring_count : {2, 16}) {
      const MeshPointer mesh = ShareMesh(MakeSphereMesh(ring_count, radius));
      for (const Affine& transform :
           {Affine(), GenerateRotation(random) * Affine::Scale({1, 3, 0.2})}) {
        RayList rays;
        for (const model::Triangle& triangle : mesh->triangles) {
          const Vector3 from = ToVector3(mesh->positions[triangle[0]]);
          const Vector3 to = ToVector3(mesh->positions[triangle[1 + random() % 2]]);
          const Vector3 interior_point = GenerateDirection(random) * (0.5 * radius);
          for (const Vector3& start : {Vector3(), interior_point}) {
            for (int index = 0; index < 8; ++index) {
              const Vector3 target = from + (to - from) * (index == 0 ? 0 : 0.03 * uniform(random));
              rays.Add(transform * start, Normalize(transform.TransformVector(target - start)));
            }
          }
        }
        const std::vector<TriangleHit> hits =
            TraceEveryWay(CompileTestScene(MakeModelScene(MakeModel(mesh, {transform}))), rays);
        EXPECT_EQ(CountHits(hits), rays.size()) << "radius " << radius << ", " << ring_count;
      }
    }
  }
}

// A ray that leaves a flat mesh, on either side, can hit it again only by rounding.
TEST(TriangleQuery, SpawnedRaysDoNotHitTheirOwnSurface) {
  std::mt19937 random(3);  // NOLINT(bugprone-random-generator-seed)
  std::uniform_real_distribution<double> uniform(-0.9, 0.9);
  for (const double size : {1e-4, 1e-2, 1.0, 1e3, 1e6}) {
    for (const double distance : {0.01 * size, size, 1000 * size}) {
      // The triangle is far from the origin of its own space too.
      const Vector3 center = GenerateDirection(random) * 50;
      const Affine world_from_square = Affine::Translate(GenerateDirection(random) * distance) *
                                       GenerateRotation(random) *
                                       Affine::Scale({size, 0.3 * size, 2 * size});
      const Affine mesh_from_square = Affine::Translate(center) * GenerateRotation(random);
      model::TriangleMesh mesh = MakeSquareMesh();
      mesh.triangles.pop_back();
      for (model::Float3& position : mesh.positions)
        position = ToFloats(mesh_from_square * ToVector3(position));
      const accel::CompiledScene scene = CompileTestScene(MakeModelScene(
          MakeModel(ShareMesh(mesh), {world_from_square * mesh_from_square.Inverse().value()})));

      RayList rays;
      for (int index = 0; index < 500; ++index)
        rays.Add({}, Normalize(world_from_square * Vector3{uniform(random), uniform(random), 0}));
      RayList spawned_rays;
      for (const TriangleHit& hit : TraceEveryWay(scene, rays)) {
        if (hit.instance < 0) continue;
        const Vector3 tangent = Normalize(Cross(hit.geometric_normal, GenerateDirection(random)));
        const Vector3 rise = hit.geometric_normal * std::pow(1e-4, std::abs(uniform(random)));
        spawned_rays.Add(hit.incident_spawn_point, Normalize(tangent + rise));
        spawned_rays.Add(hit.transmitted_spawn_point, Normalize(tangent - rise));
        // The offset must not be needlessly large either.
        ASSERT_LT(Length(hit.incident_spawn_point - hit.transmitted_spawn_point),
                  1e-5 * (distance + 100 * size));
      }
      ASSERT_GT(spawned_rays.size(), 300);
      EXPECT_EQ(CountHits(TraceEveryWay(scene, spawned_rays)), 0)
          << "size " << size << ", distance " << distance;
    }
  }
}

TEST(TriangleQuery, LowestInstanceAndTriangleWinTies) {
  model::TriangleMesh mesh = MakeSquareMesh();
  mesh.triangles.assign(100, mesh.triangles[0]);
  RayList rays;
  for (int index = 0; index < 64; ++index) rays.Add({}, math::Normalize({0.01 * index, -0.7, 2}));
  for (const bool is_animated : {false, true}) {
    const scene::Scene scene = MakeModelScene(
        MakeModel(ShareMesh(mesh), std::vector(12, Affine::Translate({0, 0, 2})), is_animated));
    for (const TriangleHit& hit : TraceEveryWay(CompileTestScene(scene), rays))
      ASSERT_EQ(std::pair(hit.instance, hit.triangle), std::pair(0, 0));
  }
}

TEST(TriangleQuery, BlendedSurfacesStopRaysIndependently) {
  model::PosedModel model = MakeModel(ShareMesh(MakeSquareMesh()),
                                      {Affine::Translate({0, 0, 2}), Affine::Translate({0, 0, 3})});
  model.materials[0].alpha_mode = model::AlphaMode::kBlend;
  model.materials[0].alpha = 0.25F;
  RayList rays;
  for (int index = 0; index < 4000; ++index) rays.Add({}, math::Normalize({1e-5 * index, 0.1, 1}));
  for (const auto integrator : {scene::IntegratorType::kWhitted, scene::IntegratorType::kPath}) {
    scene::Scene scene = MakeModelScene(model);
    scene.integrator = integrator;
    const std::vector<TriangleHit> hits = TraceEveryWay(CompileTestScene(scene), rays);
    EXPECT_NEAR(std::ranges::count(hits, 0, &TriangleHit::instance), 1000, 100);
    EXPECT_NEAR(std::ranges::count(hits, 1, &TriangleHit::instance), 750, 100);
  }
}

}  // namespace
}  // namespace tessera::test
