#include "coordinator/viewer/render_session.h"

#include <algorithm>
#include <cmath>
#include <cstring>
#include <tuple>
#include <utility>
#include <vector>

#include "common/image/rect_proto.h"
#include "common/image/render_settings.h"
#include "common/scene/solid_ids.h"
#include "coordinator/job/tile_size.h"
#include "coordinator/job/worker_diagnostics.h"
#include "coordinator/viewer/wireframe.h"
#include "worker/runtime/scene_query.h"
#include "worker/runtime/worker.h"

namespace tessera::viewer {
namespace {

// The worker has one scene at a time, so a constant serves as its digest.
constexpr const char* kSceneDigest = "view";

// Returns the fields of `view` that the prepared scene depends on.
auto GetPreparationKey(const ViewParameters& view) {
  const scene::RenderOptions& options = view.options;
  return std::tuple(view.camera, options.width, options.height, options.max_depth,
                    view.pass == proto::UV, view.pass == proto::ID);
}

}  // namespace

float RenderSession::TracedRegion::GetChannelValue(image::Channel channel, int x) const {
  const auto channel_layout =
      std::ranges::find(layout.channels(), channel, &image::ChannelLayout::channel);
  const image::Rect& row = layout.data_window();
  float value = 0;
  std::memcpy(
      &value,
      &pixel_data[layout.GetByteOffset(row, channel_layout - layout.channels().begin(), x, row.y)],
      sizeof(value));
  return value;
}

RenderSession::RenderSession(const ProgramWatcher& program_watcher, proto::JobOptions options)
    : program_watcher_(program_watcher), options_(std::move(options)) {}

RenderSession::~RenderSession() = default;

absl::StatusOr<std::unique_ptr<RenderSession>> RenderSession::Create(
    const ProgramWatcher& program_watcher, const proto::JobOptions& options,
    const rpc::WorkerOptions& worker_options) {
  std::unique_ptr<RenderSession> session(new RenderSession(program_watcher, options));
  const auto on_result = [&results = session->results_](proto::BatchResult result) {
    results.Push(std::move(result));
  };
  ASSIGN_OR_RETURN(session->worker_, runtime::Worker::Create(worker_options, on_result));
  return session;
}

absl::StatusOr<AsyncEvaluator*> RenderSession::GetEvaluator(const RenderCallId& call_id) {
  const ProgramRevision revision = program_watcher_.current_revision();
  if (revision.id != call_id.revision_id) return AbortedError("the scene has been edited");
  if (std::exchange(evaluated_call_id_, call_id) != call_id) evaluator_.reset();
  RETURN_IF_ERROR(revision.program.status());
  if (!evaluator_) {
    proto::JobOptions options = options_;
    if (call_id.integrator != proto::SceneOverrides::INTEGRATOR_UNSPECIFIED) {
      options.mutable_scene_overrides()->set_integrator(call_id.integrator);
    }
    evaluator_.emplace(*revision.program, std::move(options), call_id.frame, call_id.call_index);
  }
  return &*evaluator_;
}

absl::StatusOr<EvaluatedScene> RenderSession::GetEvaluatedScene(const RenderCallId& call_id,
                                                                const std::stop_token& stop) {
  if (stop.stop_requested()) return MakeSupersededError();
  ASSIGN_OR_RETURN(AsyncEvaluator* const evaluator, GetEvaluator(call_id));
  return evaluator->WaitForScene(stop);
}

absl::StatusOr<RenderedRegion> RenderSession::RenderRegion(const ViewParameters& view,
                                                           const image::Rect& rect,
                                                           const std::stop_token& stop) {
  ASSIGN_OR_RETURN(TracedRegion traced, TraceRegion(view, rect, PixelFormat::kDisplayRgb, stop));
  RenderedRegion region = {
      std::move(traced.pixel_data),
      std::max(traced.elapsed_seconds - traced.result.counters().prepare_seconds(), 0.0)};
  region.is_draft = traced.is_draft;
  if (view.show_wireframes && !DrawWireframes(*prepared_scene_, rect, region.rgb)) {
    region.warning = fmt::format("wireframes are limited to {} primitives", kMaxWireframes);
  }
  if (const auto warning = job::FormatCameraInsideWarning(
          traced.result.diagnostics(), *prepared_scene_, *evaluated_scene_.program, "the image")) {
    region.warning = *warning;
  }
  return region;
}

absl::StatusOr<std::optional<double>> RenderSession::MeasureDistance(const ViewParameters& view,
                                                                     const std::stop_token& stop) {
  constexpr int kSampledRowCount = 9;
  const auto width = static_cast<int>(view.options.width);
  const auto height = static_cast<int>(view.options.height);
  struct DepthSample {
    double distance_from_center;
    float depth;
  };
  std::vector<DepthSample> hits;
  for (int row = 0; row < kSampledRowCount; ++row) {
    const int y = (2 * row + 1) * height / (2 * kSampledRowCount);
    ASSIGN_OR_RETURN(const TracedRegion traced,
                     TraceRegion(view, {0, y, width, 1}, PixelFormat::kLinearRgbAndDepth, stop));
    for (int x = 0; x < width; ++x) {
      const float depth = traced.GetChannelValue(image::Channel::kDepth, x);
      if (std::isfinite(depth)) hits.push_back({std::hypot(2 * x - width, 2 * y - height), depth});
    }
  }
  if (hits.empty()) return std::nullopt;
  std::ranges::sort(hits, {}, &DepthSample::distance_from_center);
  hits.resize(image::DivideRoundingUp<size_t>(hits.size(), 16));
  std::ranges::sort(hits, {}, &DepthSample::depth);
  return hits[hits.size() / 2].depth;
}

absl::StatusOr<PixelInfo> RenderSession::PickPixel(const ViewParameters& view, int x, int y,
                                                   const std::stop_token& stop) {
  ASSIGN_OR_RETURN(const TracedRegion traced,
                   TraceRegion(view, {x, y, 1, 1}, PixelFormat::kLinearRgbAndDepth, stop));
  PixelInfo pixel = {{traced.GetChannelValue(image::Channel::kRed, x),
                      traced.GetChannelValue(image::Channel::kGreen, x),
                      traced.GetChannelValue(image::Channel::kBlue, x)}};
  const auto scene = std::make_shared<scene::Scene>(*prepared_scene_);
  scene->needs_uv = true;
  if (const auto hit = runtime::PickSurface(scene, x, y, stop)) {
    const double depth = traced.GetChannelValue(image::Channel::kDepth, x);
    pixel.surface =
        SurfaceInfo{evaluated_scene_.program->source_manager.GetLocation(
                        scene::GetSourceOffset(*scene, scene->csg_nodes[hit->solid_index])),
                    hit->shader_arguments, UnprojectPixel(*scene, x, y, depth), depth};
  }
  return pixel;
}

bool RenderSession::IsPrepared(const ViewParameters& view, const EvaluatedScene& evaluated) const {
  return prepared_scene_ != nullptr && evaluated.scene == evaluated_scene_.scene &&
         GetPreparationKey(view) == GetPreparationKey(prepared_view_);
}

bool RenderSession::NeedsDraft(const ViewParameters& view, const EvaluatedScene& evaluated) const {
  constexpr double kMinSlowPrepareSeconds = 0.03;
  return view.allows_draft && view.pass == proto::NO_PASS && !view.show_wireframes &&
         prepare_seconds_ > kMinSlowPrepareSeconds && evaluated.scene == evaluated_scene_.scene &&
         !IsPrepared(view, evaluated);
}

absl::Status RenderSession::PrepareScene(const ViewParameters& view,
                                         const EvaluatedScene& evaluated) {
  if (IsPrepared(view, evaluated)) return absl::OkStatus();
  worker_->EvictScene(kSceneDigest);
  prepared_scene_ = nullptr;
  prepare_seconds_ = 0;
  ASSIGN_OR_RETURN(scene::Scene scene, SetUpCamera(evaluated, view.camera, view.options));
  scene.needs_uv = view.pass == proto::UV;
  if (view.pass == proto::ID) scene.id_offsets = scene::ComputeIdOffsets(scene);
  prepared_scene_ = std::make_shared<const scene::Scene>(std::move(scene));
  evaluated_scene_ = evaluated;
  prepared_view_ = view;
  worker_->AddScene(kSceneDigest, prepared_scene_);
  return absl::OkStatus();
}

proto::RenderSettings RenderSession::MakeSettings(const ViewParameters& view,
                                                  PixelFormat format) const {
  const bool is_path_traced = prepared_scene_->integrator == scene::IntegratorType::kPath;
  proto::RenderSettings settings = options_.settings();
  *settings.mutable_gamma() = evaluated_scene_.gamma;
  settings.set_sample_count(view.sample_count);
  settings.set_exposure_stops(view.exposure_stops);
  settings.set_display_pass(view.pass);
  // The user can switch to the Whitted integrator, which rejects --noise.
  if (!is_path_traced) settings.clear_noise_threshold();
  settings.set_format(format == PixelFormat::kDisplayRgb ? proto::PPM : proto::EXR);
  if (format == PixelFormat::kLinearRgbAndDepth) {
    settings.set_full_float(true);
    settings.set_uncompressed(true);
    settings.add_passes(proto::DEPTH);
  }
  return image::ResolveSettings(settings, "", is_path_traced, view.call_id.frame);
}

absl::StatusOr<RenderSession::TracedRegion> RenderSession::TraceRegion(
    const ViewParameters& view, const image::Rect& rect, PixelFormat format,
    const std::stop_token& stop) {
  if (std::max(view.options.width, view.options.height) > kMaxViewerDimension) {
    return ResourceExhaustedError(
        "the image size {}x{} exceeds the viewer's limit of {} pixels per side", view.options.width,
        view.options.height, kMaxViewerDimension);
  }
  ASSIGN_OR_RETURN(const EvaluatedScene evaluated, GetEvaluatedScene(view.call_id, stop));
  std::optional<runtime::DraftView> draft_view;
  if (format == PixelFormat::kDisplayRgb && NeedsDraft(view, evaluated)) {
    RETURN_IF_ERROR(scene::CheckLimits(view.options));
    ASSIGN_OR_RETURN(const scene::Camera camera, MakeCamera(evaluated, view.camera));
    draft_view = {camera, view.options};
  } else {
    RETURN_IF_ERROR(PrepareScene(view, evaluated));
  }
  proto::RenderSettings settings = MakeSettings(view, format);
  image::RectToProto(rect, *settings.mutable_region());
  RETURN_IF_ERROR(image::ValidateSettings(settings, view.options.width, view.options.height));
  proto::Batch batch;
  batch.set_id(++last_batch_id_);
  batch.set_scene_digest(kSceneDigest);
  *batch.mutable_settings() = settings;
  image::RectToProto(rect, batch);
  batch.set_tile_size(job::kDefaultTileSize);
  batch.set_limit_factor(evaluated_scene_.program->limits.factor());
  const Stopwatch stopwatch;
  worker_->SubmitViewBatch(batch, draft_view);

  TracedRegion traced = {
      {static_cast<int>(view.options.width), static_cast<int>(view.options.height), settings}};
  const std::stop_callback unblock_on_stop(stop, [this] { results_.Push({}); });
  // Skips the results of cancelled batches, and the empty result that a stop request pushes.
  while (traced.result.id() != last_batch_id_) {
    traced.result = *results_.Pop();
    if (!stop.stop_requested()) continue;
    worker_->CancelBatch(batch.id());
    return MakeSupersededError();
  }
  RETURN_IF_ERROR(job::GetBatchStatus(traced.result, *prepared_scene_, *evaluated_scene_.program));
  // A scene that contains its camera is black from any other too.
  if (!traced.result.diagnostics().has_solid_containing_camera())
    prepare_seconds_ += traced.result.counters().prepare_seconds();
  traced.is_draft = draft_view.has_value();
  traced.pixel_data.reserve(traced.layout.GetByteCount(rect));
  for (const proto::Strip& strip : traced.result.strips()) traced.pixel_data += strip.data();
  traced.elapsed_seconds = stopwatch.elapsed_seconds();
  return traced;
}

}  // namespace tessera::viewer
