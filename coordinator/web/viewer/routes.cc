#include "coordinator/web/viewer/routes.h"

#include <absl/strings/ascii.h>

#include <algorithm>

#include "common/image/render_settings.h"
#include "coordinator/job/frame_list.h"
#include "coordinator/viewer/render_session.h"
#include "coordinator/web/assets.h"
#include "coordinator/web/json.h"
#include "coordinator/web/task_thread.h"

namespace tessera::web {
namespace {

constexpr const char* kDefaultFrames = "0-239";

Json ToJson(math::Vector3 vector) { return {vector.x, vector.y, vector.z}; }

math::Vector3 ParseVector(const Json& json) { return {json.at(0), json.at(1), json.at(2)}; }

std::string GetUppercaseString(const Json& json) {
  return absl::AsciiStrToUpper(json.get<std::string>());
}

viewer::RenderCallId ParseCallId(const Json& json) {
  viewer::RenderCallId call_id = {.revision_id = json.at("revision"),
                                  .frame = json.at("frame"),
                                  .call_index = json.at("callIndex")};
  proto::SceneOverrides::Integrator_Parse(GetUppercaseString(json.at("integrator")),
                                          &call_id.integrator);
  return call_id;
}

viewer::ViewParameters ParseView(const Json& json) {
  viewer::ViewParameters view = {.call_id = ParseCallId(json),
                                 .camera = {.fov_degrees = json.at("fov"),
                                            .lens_radius = json.at("lensRadius"),
                                            .focus_distance = json.at("focusDistance")},
                                 .options = {json.at("width"), json.at("height"), json.at("depth")},
                                 .sample_count = json.at("samples"),
                                 .exposure_stops = json.at("exposure"),
                                 .show_wireframes = json.at("wireframes"),
                                 .allows_draft = json.value("supersedes", false)};
  proto::Pass_Parse(GetUppercaseString(json.at("pass")), &view.pass);
  if (const Json& camera = json.at("camera"); !camera.is_null()) {
    view.camera.look_at = {ParseVector(camera.at("eye")), ParseVector(camera.at("target")),
                           ParseVector(camera.at("up")), camera.at("orthographicHeight")};
  }
  return view;
}

// Returns the Call of pages/viewer/call_selector.js.
Json ToJson(const viewer::RenderCallSummary& call) {
  return {{"index", call.index},
          {"label", call.label},
          {"outputName", call.output_name},
          {"fingerprint", call.fingerprint}};
}

// Returns the CallList of pages/viewer/call_selector.js.
Json ToJson(const viewer::RenderCallList& list) {
  Json json = {
      {"calls", Json::array()}, {"messages", Json::array()}, {"error", GetMessage(list.status)}};
  for (const viewer::RenderCallSummary& call : list.calls) json["calls"].push_back(ToJson(call));
  for (const gml::ProgramMessage& message : list.messages) json["messages"].push_back(message.text);
  return json;
}

// Returns the SceneInfo of pages/viewer/call_selector.js.
Json MakeSceneInfo(const viewer::EvaluatedScene& evaluated, double exposure_stops) {
  const scene::Scene& scene = *evaluated.scene;
  const bool is_path_traced = scene.integrator == scene::IntegratorType::kPath;
  const viewer::LookAt look_at = viewer::GetDefaultLookAt(evaluated);
  return {{"call", ToJson(evaluated.call)},
          {"isPreview", evaluated.is_preview},
          {"isPathTraced", is_path_traced},
          {"hasTarget", scene.camera.target_distance > 0},
          {"maxSamples", is_path_traced ? image::kMaxPathSamples : image::kMaxWhittedSamples},
          {"camera",
           {{"eye", ToJson(look_at.eye)},
            {"target", ToJson(look_at.target)},
            {"up", ToJson(look_at.up)},
            {"orthographicHeight", look_at.orthographic_height}}},
          {"options",
           {{"width", scene.options.width},
            {"height", scene.options.height},
            {"depth", scene.options.max_depth},
            {"samples", evaluated.sample_count},
            {"exposure", exposure_stops},
            {"fov", scene.camera.fov_degrees},
            {"lensRadius", scene.camera.lens_radius},
            {"focusDistance", scene.camera.focus_distance}}}};
}

// Returns the `config` of pages/viewer/viewer.js, without its revision.
absl::StatusOr<Json> MakePageConfig(const viewer::ProgramSpec& program,
                                    const proto::JobOptions& options) {
  ASSIGN_OR_RETURN(
      const job::FrameList frames,
      job::FrameList::Parse(options.frames().empty() ? kDefaultFrames : options.frames()));
  int64_t min_frame = frames[0];
  int64_t max_frame = frames[0];
  for (uint32_t index = 1; index < frames.size(); ++index) {
    min_frame = std::min(min_frame, frames[index]);
    max_frame = std::max(max_frame, frames[index]);
  }
  const proto::Pass pass = options.settings().display_pass();
  return Json{{"scene", program.main_file},
              {"frame", frames[0]},
              {"minFrame", min_frame},
              {"maxFrame", max_frame},
              {"pass", pass == proto::NO_PASS ? "" : absl::AsciiStrToLower(Pass_Name(pass))},
              {"maxDimension", viewer::kMaxViewerDimension},
              {"maxExposure", image::kMaxExposureStops}};
}

class ViewerHandlers {
 public:
  explicit ViewerHandlers(viewer::ProgramSpec program) : program_watcher_(std::move(program)) {}

  absl::Status Initialize(const proto::JobOptions& options,
                          const rpc::WorkerOptions& worker_options) {
    ASSIGN_OR_RETURN(page_config_, MakePageConfig(program_watcher_.spec(), options));
    ASSIGN_OR_RETURN(session_,
                     viewer::RenderSession::Create(program_watcher_, options, worker_options));
    initial_exposure_stops_ = options.settings().exposure_stops();
    return absl::OkStatus();
  }

  void GetConfig(const Json& /*request*/, const ResponseCallback& respond) {
    page_config_["revision"] = program_watcher_.current_revision().id;
    respond(MakeJsonResponse(page_config_));
  }

  // A long poll: responds with the current revision once that differs from the request's.
  void WaitForRevision(const Json& request, const ResponseCallback& respond) {
    program_watcher_.OnRevisionChange(request.at("revision"), [respond](uint64_t revision_id) {
      respond(MakeJsonResponse(revision_id));
    });
  }

  void ListCalls(const Json& request, const ResponseCallback& respond) {
    const viewer::RenderCallId call_id = ParseCallId(request);
    session_thread_.PostTask([this, call_id, respond](const std::stop_token& stop) {
      const absl::StatusOr<viewer::AsyncEvaluator*> evaluator =
          stop.stop_requested() ? viewer::MakeSupersededError() : session_->GetEvaluator(call_id);
      if (!evaluator.ok()) return respond(MakeErrorResponse(evaluator.status()));
      (*evaluator)->OnCallListReady([respond](const viewer::RenderCallList& list) {
        if (absl::IsCancelled(list.status)) return respond(MakeErrorResponse(list.status));
        respond(MakeJsonResponse(ToJson(list)));
      });
    });
  }

  void GetCallInfo(const Json& request, const ResponseCallback& respond) {
    const viewer::RenderCallId call_id = ParseCallId(request);
    EnqueueRequest(request, respond, [=, this](const std::stop_token& stop) -> Result {
      ASSIGN_OR_RETURN(const viewer::EvaluatedScene evaluated,
                       session_->GetEvaluatedScene(call_id, stop));
      return MakeJsonResponse(MakeSceneInfo(evaluated, initial_exposure_stops_));
    });
  }

  // Responds with one line of JSON metadata, followed by the rows as 8-bit RGB.
  void RenderRows(const Json& request, const ResponseCallback& respond) {
    const viewer::ViewParameters view = ParseView(request);
    const image::Rect rect = {0, request.at("firstRow"), request.at("width"),
                              request.at("rowCount")};
    const bool measure_distance = request.value("measureDistance", false);
    EnqueueRequest(request, respond, [=, this](const std::stop_token& stop) -> Result {
      ASSIGN_OR_RETURN(const viewer::RenderedRegion region,
                       session_->RenderRegion(view, rect, stop));
      Json metadata = {{"traceSeconds", region.trace_seconds},
                       {"warning", region.warning},
                       {"isDraft", region.is_draft}};
      if (measure_distance) {
        ASSIGN_OR_RETURN(const auto distance, session_->MeasureDistance(view, stop));
        if (distance) metadata["targetDistance"] = *distance;
      }
      return HttpResponse{.content_type = "application/octet-stream",
                          .body = SerializeJson(metadata) + '\n' + region.rgb};
    });
  }

  void PickPixel(const Json& request, const ResponseCallback& respond) {
    const viewer::ViewParameters view = ParseView(request);
    const int x = request.at("x");
    const int y = request.at("y");
    EnqueueRequest(request, respond, [=, this](const std::stop_token& stop) -> Result {
      ASSIGN_OR_RETURN(const viewer::PixelInfo pixel, session_->PickPixel(view, x, y, stop));
      Json response = {{"value", ToJson(pixel.color)}};
      if (const auto& surface = pixel.surface) {
        response["surface"] = {{"location", surface->solid_location.FormatPosition()},
                               {"excerpt", surface->solid_location.excerpt},
                               {"face", surface->shader_arguments.face},
                               {"u", surface->shader_arguments.u},
                               {"v", surface->shader_arguments.v},
                               {"position", ToJson(surface->position)},
                               {"depth", surface->depth}};
      }
      return MakeJsonResponse(response);
    });
  }

 private:
  using Result = absl::StatusOr<HttpResponse>;

  // Runs `handler` on the session's thread. The page sets "supersedes" in its first request after
  // new input, which cancels all earlier requests.
  void EnqueueRequest(const Json& request, const ResponseCallback& respond,
                      std::function<Result(const std::stop_token&)> handler) {
    if (request.value("supersedes", false)) session_thread_.CancelPendingTasks();
    session_thread_.PostTask([respond, handler = std::move(handler)](const std::stop_token& stop) {
      respond(ToHttpResponse(handler(stop)));
    });
  }

  Json page_config_;
  double initial_exposure_stops_ = 0;
  viewer::ProgramWatcher program_watcher_;
  std::unique_ptr<viewer::RenderSession> session_;
  TaskThread session_thread_;
};

}  // namespace

absl::StatusOr<Routes> MakeViewerRoutes(viewer::ProgramSpec program,
                                        const proto::JobOptions& options,
                                        const rpc::WorkerOptions& worker_options) {
  const auto handlers = std::make_shared<ViewerHandlers>(std::move(program));
  RETURN_IF_ERROR(handlers->Initialize(options, worker_options));
  Routes routes = MakeAssetRoutes("viewer/viewer.html");
  for (const auto& [route, method] : {std::pair("POST /config", &ViewerHandlers::GetConfig),
                                      {"POST /revision", &ViewerHandlers::WaitForRevision},
                                      {"POST /calls", &ViewerHandlers::ListCalls},
                                      {"POST /call", &ViewerHandlers::GetCallInfo},
                                      {"POST /render", &ViewerHandlers::RenderRows},
                                      {"POST /pick", &ViewerHandlers::PickPixel}}) {
    routes[route] = MakeJsonHandler(std::bind_front(method, handlers));
  }
  routes["POST /ping"] = [](const HttpRequest&, const ResponseCallback& respond) { respond({}); };
  return routes;
}

}  // namespace tessera::web
