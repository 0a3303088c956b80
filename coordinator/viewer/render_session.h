// Renders the viewer's requests on an in-process worker. It caches the last evaluated and prepared
// scene, so that refining an image repeats neither step. Not thread-safe.
#pragma once

#include <cstdint>
#include <memory>
#include <optional>
#include <stop_token>
#include <string>

#include "common/base/blocking_queue.h"
#include "common/image/pixel_layout.h"
#include "common/rpc/worker_options.h"
#include "coordinator/viewer/camera_setup.h"
#include "coordinator/viewer/program_watcher.h"
#include "proto/worker.pb.h"

namespace tessera::runtime {
class Worker;
}  // namespace tessera::runtime

namespace tessera::viewer {

inline constexpr int kMaxViewerDimension = 8192;

// Identifies one `render` or `preview` call in one run of the program.
struct RenderCallId {
  uint64_t revision_id = 0;
  int64_t frame = 0;
  // If it is specified, it replaces that of the command line and the scene.
  proto::SceneOverrides::Integrator integrator = proto::SceneOverrides::INTEGRATOR_UNSPECIFIED;
  size_t call_index = 0;

  bool operator==(const RenderCallId&) const = default;
};

struct ViewParameters {
  RenderCallId call_id;
  CameraParameters camera;
  scene::RenderOptions options;
  uint32_t sample_count = 1;
  double exposure_stops = 0;
  proto::Pass pass = proto::NO_PASS;
  bool show_wireframes = false;
  // Whether a scene that is slow to prepare may be rendered as it was prepared for another camera.
  bool allows_draft = false;
};

struct RenderedRegion {
  std::string rgb;
  // Wall time, excluding scene preparation.
  double trace_seconds = 0;
  std::string warning;
  bool is_draft = false;
};

struct SurfaceInfo {
  SourceLocation solid_location;
  gml::ShaderArguments shader_arguments;
  math::Vector3 position;  // in world space
  double depth = 0;
};

struct PixelInfo {
  math::Vector3 color;
  std::optional<SurfaceInfo> surface;
};

// Each method that takes `stop` returns kCancelled soon after a stop is requested. A request for
// any but the program's current revision fails with kAborted.
class RenderSession {
 public:
  // `program_watcher` must outlive the session.
  static absl::StatusOr<std::unique_ptr<RenderSession>> Create(
      const ProgramWatcher& program_watcher, const proto::JobOptions& options,
      const rpc::WorkerOptions& worker_options);
  ~RenderSession();

  // Returns the evaluator for `call_id`, or the compile error.
  // The pointer is valid until the next call on this session.
  absl::StatusOr<AsyncEvaluator*> GetEvaluator(const RenderCallId& call_id);
  absl::StatusOr<EvaluatedScene> GetEvaluatedScene(const RenderCallId& call_id,
                                                   const std::stop_token& stop);

  absl::StatusOr<RenderedRegion> RenderRegion(const ViewParameters& view, const image::Rect& rect,
                                              const std::stop_token& stop);
  // Returns the median depth of the sampled hits nearest the image's center, or nullopt if no
  // sampled ray hits a solid.
  absl::StatusOr<std::optional<double>> MeasureDistance(const ViewParameters& view,
                                                        const std::stop_token& stop);
  absl::StatusOr<PixelInfo> PickPixel(const ViewParameters& view, int x, int y,
                                      const std::stop_token& stop);

 private:
  enum class PixelFormat : uint8_t { kDisplayRgb, kLinearRgbAndDepth };

  struct TracedRegion {
    image::PixelLayout layout;
    std::string pixel_data;
    proto::BatchResult result;
    double elapsed_seconds;
    bool is_draft;

    // Requires a region of one row, in 32-bit floats.
    float GetChannelValue(image::Channel channel, int x) const;
  };

  RenderSession(const ProgramWatcher& program_watcher, proto::JobOptions options);

  bool IsPrepared(const ViewParameters& view, const EvaluatedScene& evaluated) const;
  bool NeedsDraft(const ViewParameters& view, const EvaluatedScene& evaluated) const;
  absl::Status PrepareScene(const ViewParameters& view, const EvaluatedScene& evaluated);
  proto::RenderSettings MakeSettings(const ViewParameters& view, PixelFormat format) const;
  absl::StatusOr<TracedRegion> TraceRegion(const ViewParameters& view, const image::Rect& rect,
                                           PixelFormat format, const std::stop_token& stop);

  const ProgramWatcher& program_watcher_;
  const proto::JobOptions options_;

  RenderCallId evaluated_call_id_;
  std::optional<AsyncEvaluator> evaluator_;

  // The scene that is loaded in the worker, and the inputs that it was prepared from.
  std::shared_ptr<const scene::Scene> prepared_scene_;
  EvaluatedScene evaluated_scene_;
  ViewParameters prepared_view_;
  double prepare_seconds_ = 0;  // 0 until the worker has compiled it

  uint64_t last_batch_id_ = 0;
  BlockingQueue<proto::BatchResult> results_;
  std::unique_ptr<runtime::Worker> worker_;
};

}  // namespace tessera::viewer
