// Times ray queries and the BVH build beside Embree (robust mode, high build quality), on one
// thread.
//
//   triangle_speed MODEL...
//
// Each model needs a camera. Embree's figure is the best of its calls and of two orders of the
// rays.

#include <embree3/rtcore.h>
#include <fmt/core.h>
#include <tbb/global_control.h>

#include <algorithm>
#include <array>
#include <cmath>
#include <ctime>
#include <filesystem>
#include <memory>
#include <numbers>
#include <random>
#include <span>
#include <string>
#include <vector>

#include "common/model/import.h"
#include "common/system/file_io.h"
#include "tests/bench/simd_isa.h"
#include "tests/support/ray_tracer.h"
#include "tests/worker/test_meshes.h"

namespace tessera::test {
namespace {

using math::Vector3;

constexpr int kImageWidth = 1920;
constexpr int kImageHeight = 1080;
constexpr int kRepetitionCount = 5;

// Returns the processor time of `run`, which other processes disturb less than elapsed time.
template <typename Run>
double MeasureSeconds(const Run& run) {
  const std::clock_t start = std::clock();
  run();
  return static_cast<double>(std::clock() - start) / CLOCKS_PER_SEC;
}

// The triangles of a model in render space. They are instanced only if copies would be too many.
class EmbreeScene {
 public:
  enum class Call : uint8_t { kSingle, kPacket, kStream };

  EmbreeScene(RTCDevice device, const model::PosedModel& model,
              const math::Affine& render_from_model, bool uses_instances)
      : device_(device), scene_(MakeScene()) {
    std::vector<RTCScene> prototypes;
    for (size_t mesh = 0; uses_instances && mesh < model.meshes.size(); ++mesh) {
      prototypes.push_back(MakeScene());
      AddMesh(*model.meshes[mesh], {}, prototypes.back());
    }
    for (const model::MeshInstance& instance : model.instances) {
      const math::Affine transform = render_from_model * instance.model_from_mesh;
      if (uses_instances) {
        AddInstance(prototypes[instance.mesh_index], transform);
      } else {
        AddMesh(*model.meshes[instance.mesh_index], transform, scene_);
      }
    }
    build_seconds_ = MeasureSeconds([&] {
      std::ranges::for_each(prototypes, rtcCommitScene);
      rtcCommitScene(scene_);
    });
    std::ranges::for_each(prototypes, rtcReleaseScene);
  }
  EmbreeScene(const EmbreeScene&) = delete;
  EmbreeScene& operator=(const EmbreeScene&) = delete;
  ~EmbreeScene() { rtcReleaseScene(scene_); }

  double build_seconds() const { return build_seconds_; }

  // Returns the number of `rays` that hit.
  size_t Trace(const RayList& rays, bool is_occlusion, Call call) const {
    RTCIntersectContext context;
    rtcInitIntersectContext(&context);
    if (!rays.is_incoherent) context.flags = RTC_INTERSECT_CONTEXT_FLAG_COHERENT;
    if (call == Call::kSingle) return TraceSingleRays(rays, is_occlusion, context);
    return TracePackets(rays, is_occlusion, call == Call::kStream, context);
  }

 private:
  RTCScene MakeScene() const {
    RTCScene scene = rtcNewScene(device_);
    rtcSetSceneFlags(scene, RTC_SCENE_FLAG_ROBUST);
    rtcSetSceneBuildQuality(scene, RTC_BUILD_QUALITY_HIGH);
    return scene;
  }

  static void Attach(RTCGeometry geometry, RTCScene scene) {
    rtcCommitGeometry(geometry);
    rtcAttachGeometry(scene, geometry);
    rtcReleaseGeometry(geometry);
  }

  void AddMesh(const model::TriangleMesh& mesh, const math::Affine& transform,
               RTCScene scene) const {
    RTCGeometry geometry = rtcNewGeometry(device_, RTC_GEOMETRY_TYPE_TRIANGLE);
    std::ranges::transform(
        mesh.positions,
        static_cast<model::Float3*>(
            rtcSetNewGeometryBuffer(geometry, RTC_BUFFER_TYPE_VERTEX, 0, RTC_FORMAT_FLOAT3,
                                    sizeof(model::Float3), mesh.positions.size())),
        [&](const model::Float3& position) { return ToFloats(transform * ToVector3(position)); });
    rtcSetSharedGeometryBuffer(geometry, RTC_BUFFER_TYPE_INDEX, 0, RTC_FORMAT_UINT3,
                               mesh.triangles.data(), 0, sizeof(model::Triangle),
                               mesh.triangles.size());
    Attach(geometry, scene);
  }

  void AddInstance(RTCScene prototype, const math::Affine& transform) const {
    RTCGeometry geometry = rtcNewGeometry(device_, RTC_GEOMETRY_TYPE_INSTANCE);
    rtcSetGeometryInstancedScene(geometry, prototype);
    std::array<float, math::Affine::kElementCount> elements;
    std::ranges::copy(transform.ToElements(), elements.begin());
    rtcSetGeometryTransform(geometry, 0, RTC_FORMAT_FLOAT3X4_ROW_MAJOR, elements.data());
    Attach(geometry, scene_);
  }

  size_t TraceSingleRays(const RayList& rays, bool is_occlusion,
                         RTCIntersectContext& context) const {
    size_t hit_count = 0;
    for (size_t index = 0; index < rays.size(); ++index) {
      RTCRayHit query;
      query.ray = {rays.origins[0][index],    rays.origins[1][index],
                   rays.origins[2][index],    0,
                   rays.directions[0][index], rays.directions[1][index],
                   rays.directions[2][index], 0,
                   rays.ends[index],          ~0U};
      query.hit.geomID = RTC_INVALID_GEOMETRY_ID;
      if (is_occlusion) {
        rtcOccluded1(scene_, &context, &query.ray);
      } else {
        rtcIntersect1(scene_, &context, &query);
      }
      hit_count += static_cast<size_t>(query.ray.tfar != rays.ends[index]);
    }
    return hit_count;
  }

  static void LoadPacket(const RayList& rays, size_t first, RTCRayHit8& packet) {
    RTCRay8& ray = packet.ray;
    const std::array<float*, 3> origins = {ray.org_x, ray.org_y, ray.org_z};
    const std::array<float*, 3> directions = {ray.dir_x, ray.dir_y, ray.dir_z};
    for (int axis = 0; axis < 3; ++axis) {
      std::copy_n(&rays.origins[axis][first], 8, origins[axis]);
      std::copy_n(&rays.directions[axis][first], 8, directions[axis]);
    }
    std::copy_n(&rays.ends[first], 8, ray.tfar);
    std::ranges::fill(packet.hit.geomID, RTC_INVALID_GEOMETRY_ID);
  }

  size_t TracePackets(const RayList& rays, bool is_occlusion, bool is_stream,
                      RTCIntersectContext& context) const {
    alignas(32) static constexpr std::array<int, 8> kAllLanes = {-1, -1, -1, -1, -1, -1, -1, -1};
    std::array<RTCRayHit8, 32> packets{};
    for (RTCRayHit8& packet : packets) std::ranges::fill(packet.ray.mask, ~0U);
    size_t hit_count = 0;
    for (size_t first = 0; first < rays.size(); first += 8 * packets.size()) {
      const size_t count = std::min(packets.size(), (rays.size() - first) / 8);
      for (size_t index = 0; index < count; ++index) {
        LoadPacket(rays, first + 8 * index, packets[index]);
        if (is_stream) continue;
        if (is_occlusion) {
          rtcOccluded8(kAllLanes.data(), scene_, &context, &packets[index].ray);
        } else {
          rtcIntersect8(kAllLanes.data(), scene_, &context, &packets[index]);
        }
      }
      if (is_stream && is_occlusion) {
        rtcOccludedNM(scene_, &context, reinterpret_cast<RTCRayN*>(packets.data()), 8, count,
                      sizeof(RTCRayHit8));
      } else if (is_stream) {
        rtcIntersectNM(scene_, &context, reinterpret_cast<RTCRayHitN*>(packets.data()), 8, count,
                       sizeof(RTCRayHit8));
      }
      for (size_t ray = 0; ray < 8 * count; ++ray)
        hit_count +=
            static_cast<size_t>(packets[ray / 8].ray.tfar[ray % 8] != rays.ends[first + ray]);
    }
    return hit_count;
  }

  RTCDevice device_;
  RTCScene scene_;
  double build_seconds_ = 0;
};

// Returns the rays of every seventh block of 32 by 16 pixels. A block is listed in columns of
// `column_width` pixels; the renderer's own width is 4 (kernel/film/film.h).
RayList GenerateCameraRays(const kernel::KernelCamera& camera, int column_width) {
  constexpr int kBlockColumns = kImageWidth / 32;
  RayList rays;
  for (int block = 0; block < kBlockColumns * (kImageHeight / 16); block += 7) {
    for (int index = 0; index < 32 * 16; ++index) {
      const int x = block % kBlockColumns * 32 + index / (16 * column_width) * column_width +
                    index % column_width;
      const int y = block / kBlockColumns * 16 + index / column_width % 16;
      rays.Add({},
               Normalize(ToVector3(camera.axes[0]) * ((x - camera.center_x) * camera.pixel_size) +
                         ToVector3(camera.axes[1]) * ((camera.center_y - y) * camera.pixel_size) +
                         ToVector3(camera.axes[2])));
    }
  }
  return rays;
}

// Returns a ray from each of `hits` that is not a miss, as `add_ray(hit, rays)` adds it.
template <typename AddRay>
RayList SpawnRays(std::span<const TriangleHit> hits, bool is_incoherent, const AddRay& add_ray) {
  RayList rays = {.is_incoherent = is_incoherent};
  for (const TriangleHit& hit : hits) {
    if (hit.instance >= 0) add_ray(hit, rays);
  }
  rays.ends.resize(rays.size() / 8 * 8);
  return rays;
}

class ModelBenchmark {
 public:
  ModelBenchmark(const model::Model& model, RTCDevice device)
      : tracer_(GetRayTracerFactories().at(GetBenchmarkIsaName())()) {
    const model::PosedModel& pose = *model.Pose(0);
    scene::Scene scene = MakeModelScene(pose);
    scene.options = {kImageWidth, kImageHeight};
    const model::ModelCamera& camera = pose.cameras.at(0);
    constexpr double kRadians = std::numbers::pi / 360;
    scene.camera = {
        camera.model_from_camera.Inverse().value(),
        std::atan(std::tan(camera.vertical_fov_degrees * kRadians) * kImageWidth / kImageHeight) /
            kRadians};
    const double seconds = MeasureSeconds([&] { compiled_ = CompileTestScene(scene); });
    const double next_frame_seconds = MeasureSeconds([&] { CompileTestScene(scene); });
    embree_ = std::make_unique<EmbreeScene>(device, pose, compiled_.render_from_world,
                                            model.triangle_count() > 16'000'000);
    fmt::print("  {:<20} {:7.3f} s        Embree {:7.3f}  {:5.2f}x its time; next frame {:.4f} s\n",
               "build", seconds, embree_->build_seconds(), seconds / embree_->build_seconds(),
               next_frame_seconds);
  }

  void CompareQueries() {
    const kernel::KernelCamera& camera = compiled_.kernel_scene.camera;
    const std::array camera_rays = {GenerateCameraRays(camera, 4), GenerateCameraRays(camera, 8)};
    Compare("camera", camera_rays, false);

    const std::array camera_hits = {Trace(camera_rays[0]), Trace(camera_rays[1])};
    const auto aim_at = [](const TriangleHit& hit, Vector3 target, RayList& rays) {
      const Vector3 offset = target - hit.incident_spawn_point;
      rays.Add(hit.incident_spawn_point, Normalize(offset), 0.999 * Length(offset));
    };
    // The light is above and beside the camera, by a tenth of the scene's typical depth.
    std::vector<TriangleHit> sorted_hits = camera_hits[0];
    std::ranges::sort(sorted_hits, {}, &TriangleHit::distance);
    const Vector3 light = (ToVector3(camera.axes[0]) + ToVector3(camera.axes[1])) *
                          (0.1 * sorted_hits[sorted_hits.size() / 4].distance);
    const auto aim_at_light = [&](const TriangleHit& hit, RayList& rays) {
      aim_at(hit, light, rays);
    };
    Compare("camera shadow",
            std::array{SpawnRays(camera_hits[0], false, aim_at_light),
                       SpawnRays(camera_hits[1], false, aim_at_light)},
            true);

    std::mt19937 random(1);  // NOLINT(bugprone-random-generator-seed)
    const auto scatter = [&](const TriangleHit& hit, RayList& rays) {
      rays.Add(hit.incident_spawn_point,
               Normalize(hit.geometric_normal + GenerateDirection(random) * 0.999));
    };
    const std::array first_bounce = {SpawnRays(camera_hits[0], true, scatter)};
    Compare("first bounce", first_bounce, false);
    const std::vector<TriangleHit> bounce_hits = Trace(first_bounce[0]);
    Compare("second bounce", std::array{SpawnRays(bounce_hits, true, scatter)}, false);
    Compare("bounce shadow", std::array{SpawnRays(bounce_hits, true, aim_at_light)}, true);
  }

 private:
  std::vector<TriangleHit> Trace(const RayList& rays) {
    std::vector<TriangleHit> hits;
    tracer_->IntersectClosest(compiled_.kernel_scene, rays, &hits);
    return hits;
  }

  // `orders` has the same rays in several orders, of which the renderer's is the first.
  void Compare(const std::string& name, std::span<const RayList> orders, bool is_occlusion) {
    using enum EmbreeScene::Call;
    const kernel::KernelScene& scene = compiled_.kernel_scene;
    double seconds = math::kInfinity;
    double embree_seconds = math::kInfinity;
    size_t hit_count = 0;
    size_t embree_hit_count = 0;
    const auto run_own = [&] {
      hit_count = is_occlusion ? tracer_->IntersectOcclusion(scene, orders[0], nullptr)
                               : tracer_->IntersectClosest(scene, orders[0], nullptr);
    };
    for (int repetition = 0; repetition < kRepetitionCount; ++repetition) {
      seconds = std::min(seconds, MeasureSeconds(run_own));
      for (const RayList& rays : orders) {
        for (const EmbreeScene::Call call : {kSingle, kPacket, kStream}) {
          const auto run = [&] { embree_hit_count = embree_->Trace(rays, is_occlusion, call); };
          embree_seconds = std::min(embree_seconds, MeasureSeconds(run));
        }
      }
    }
    const double million_rays = static_cast<double>(orders[0].size()) / 1e6;
    fmt::print("  {:<20} {:7.2f} Mrays/s  Embree {:7.2f}  {:5.2f}x its speed; hits {} and {}\n",
               name, million_rays / seconds, million_rays / embree_seconds,
               embree_seconds / seconds, hit_count, embree_hit_count);
  }

  std::unique_ptr<RayTracer> tracer_;
  accel::CompiledScene compiled_;
  std::unique_ptr<EmbreeScene> embree_;
};

absl::StatusOr<std::shared_ptr<const model::Model>> LoadModel(const std::filesystem::path& path) {
  const auto read_file = [&](const std::string& name) -> absl::StatusOr<model::InputFile> {
    ASSIGN_OR_RETURN(std::string contents,
                     sys::ReadFile(path.parent_path() / name, size_t{1} << 32));
    return model::InputFile{std::make_shared<const std::string>(std::move(contents))};
  };
  ASSIGN_OR_RETURN(const model::InputFile file, read_file(path.filename()));
  return model::ImportModel(path, file, read_file);
}

}  // namespace
}  // namespace tessera::test

// NOLINTNEXTLINE(bugprone-exception-escape)
int main(int argc, char** argv) {
  using namespace tessera::test;
  const tbb::global_control one_thread(tbb::global_control::max_allowed_parallelism, 1);
  const std::string isa = GetBenchmarkIsaName();
  RTCDevice device =
      rtcNewDevice(("threads=1,max_isa=" + (isa == "sse4" ? "sse4.2" : isa)).c_str());
  for (const char* const path : std::span(argv, argc).subspan(1)) {
    const auto model = LoadModel(path);
    if (!model.ok()) {
      fmt::print(stderr, "{}\n", std::string(model.status().message()));
      return 1;
    }
    fmt::print("{}: {} triangles, {}, Embree {}\n", path, (*model)->triangle_count(), isa,
               RTC_VERSION_STRING);
    ModelBenchmark(**model, device).CompareQueries();
  }
  rtcReleaseDevice(device);
}
