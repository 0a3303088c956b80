#include "coordinator/web/dashboard/routes.h"

#include <absl/strings/ascii.h>
#include <absl/strings/numbers.h>

#include <algorithm>
#include <cstdint>
#include <filesystem>
#include <functional>
#include <optional>
#include <set>
#include <utility>
#include <vector>

#include "common/base/log.h"
#include "common/rpc/json.h"
#include "common/system/shell_quoting.h"
#include "coordinator/job/job_state.h"
#include "coordinator/output/output_path_resolver.h"
#include "coordinator/web/assets.h"
#include "coordinator/web/dashboard/frame_timeline.h"
#include "coordinator/web/dashboard/job_query.h"
#include "coordinator/web/json.h"
#include "coordinator/web/task_thread.h"

namespace tessera::web {
namespace {

using Job = proto::JobList::Job;

constexpr int kMaxListedImages = 1000;

Json ToJson(const google::protobuf::Message& message) { return Json::parse(rpc::ToJson(message)); }

std::string FormatJoinOption(const std::string& path) {
  return "--join " + sys::QuoteShellArgument(path);
}

absl::StatusOr<uint32_t> GetIntegerParameter(const HttpRequest& request, const std::string& name) {
  uint32_t value = 0;
  const auto parameter = request.query.find(name);
  if (parameter != request.query.end() && absl::SimpleAtoi(parameter->second, &value)) return value;
  return InvalidArgumentError("the query parameter `{}` must be an unsigned integer", name);
}

// Returns the JobPage of pages/dashboard/job_list.js.
Json MakeJobPage(const proto::JobList& list, const std::string& filter, size_t max_count) {
  const std::vector<const Job*> matches = FilterJobs(list, filter);
  proto::JobList page;
  for (size_t index = 0; index < std::min(matches.size(), max_count); ++index) {
    *page.add_jobs() = *matches[index];
  }
  return {{"jobs", ToJson(page)["jobs"]},
          {"matchingJobCount", matches.size()},
          {"totalJobCount", list.jobs_size()}};
}

// Returns an array of the Diagnostic of pages/dashboard/job_detail.js.
Json::array_t ListDiagnostics(const proto::JobHistory& history) {
  Json::array_t diagnostics;
  const std::string& reason = history.job().reason();
  const auto is_reason = [&](const proto::JobHistory::Failure& failure) {
    return failure.message().starts_with(reason);
  };
  if (!reason.empty() && std::ranges::none_of(history.failures(), is_reason)) {
    diagnostics.push_back({{"severity", "error"}, {"message", reason}});
  }
  for (const proto::JobHistory::Failure& failure : history.failures()) {
    diagnostics.push_back(
        {{"severity", "error"}, {"message", failure.message()}, {"frames", failure.frames()}});
  }
  for (const std::string& warning : history.warnings()) {
    diagnostics.push_back({{"severity", "warning"}, {"message", warning}});
  }
  return diagnostics;
}

class DashboardHandlers {
 public:
  DashboardHandlers(dispatch::Dispatcher& dispatcher, execution::JobManager& job_manager,
                    std::shared_ptr<const DashboardSessions> sessions,
                    std::string worker_join_file_path)
      : dispatcher_(dispatcher),
        job_manager_(job_manager),
        sessions_(std::move(sessions)),
        worker_join_file_path_(std::move(worker_join_file_path)) {}

  using Result = absl::StatusOr<HttpResponse>;
  using JsonMethod = void (DashboardHandlers::*)(const DashboardSession&, const Json&,
                                                 const ResponseCallback&);
  // Takes the job that the query parameter `job` names.
  using ImageMethod = Result (DashboardHandlers::*)(uint32_t, const HttpRequest&);

  void HandleJsonRequest(JsonMethod method, const HttpRequest& request,
                         const ResponseCallback& respond) {
    const absl::StatusOr<DashboardSession> session = Authenticate(request);
    if (!session.ok()) return respond(MakeErrorResponse(session.status()));
    MakeJsonHandler(std::bind_front(method, this, *session))(request, respond);
  }

  // Runs `method` off the server's thread, because a large image takes seconds to decode.
  void HandleImageRequest(ImageMethod method, const HttpRequest& request,
                          const ResponseCallback& respond) {
    const auto handle_request = [=, this]() -> Result {
      ASSIGN_OR_RETURN(const DashboardSession session, Authenticate(request));
      ASSIGN_OR_RETURN(const uint32_t job_id, GetIntegerParameter(request, "job"));
      RETURN_IF_ERROR(job_manager_.AuthorizeJobAccess(session.user, job_id));
      return (this->*method)(job_id, request);
    };
    image_thread_.PostTask(
        [=](const std::stop_token&) { respond(ToHttpResponse(handle_request())); });
  }

  // Responds with the ClusterStatus of pages/dashboard/dashboard.js.
  void GetStatus(const DashboardSession& session, const Json& request,
                 const ResponseCallback& respond) {
    dispatcher_.PingIdleWorkers();
    const job::User& user = session.user;
    const proto::JobList list = job_manager_.ListJobs(user);
    Json response = ToJson(dispatcher_.ListWorkers());
    response["session"] = {
        {"user", user.name},
        {"isAdministrator", user.is_administrator()},
        {"joinOption", FormatJoinOption(session.join_file_path)},
        {"workerJoinOption",
         user.is_administrator() ? FormatJoinOption(worker_join_file_path_) : ""}};
    response["jobPage"] = MakeJobPage(list, request.at("filter"), request.at("jobLimit"));
    const uint32_t job_id = request.at("job");
    const Job* job = job_id == 0 ? FindDefaultJob(list) : nullptr;
    if (const auto match = std::ranges::find(list.jobs(), job_id, &Job::id);
        match != list.jobs().end()) {
      job = &*match;
    }
    if (job != nullptr) {
      // Fails if the job was removed after ListJobs.
      const absl::StatusOr<Json> detail = GetJobDetail(user, *job, request.at("diagnosticLimit"));
      if (detail.ok()) response["detail"] = *detail;
    }
    respond(MakeJsonResponse(response));
  }

  // Applies one command to each of several jobs, and responds with the first error.
  void ControlJobs(const DashboardSession& session, const Json& request,
                   const ResponseCallback& respond) {
    proto::JobCommand::Verb verb = proto::JobCommand::VERB_UNSPECIFIED;
    JobCommand_Verb_Parse(absl::AsciiStrToUpper(request.at("verb").get<std::string>()), &verb);
    const int32_t priority = request.at("priority");
    const std::vector<uint32_t> job_ids = request.at("jobs");
    PostCommand(respond, [=, this] {
      proto::JobCommand command;
      command.set_verb(verb);
      command.set_priority(priority);
      absl::Status status;
      for (const uint32_t job_id : job_ids) {
        command.set_id(job_id);
        status.Update(job_manager_.ControlJob(session.user, command));
      }
      return status;
    });
  }

  // Responds with the IDs and the owners of the finished jobs that match the filter, and that the
  // user may remove.
  void ListRemovableJobs(const DashboardSession& session, const Json& request,
                         const ResponseCallback& respond) {
    const proto::JobList list = job_manager_.ListJobs(session.user);
    std::vector<uint32_t> job_ids;
    std::set<std::string> owners;
    for (const Job* const job : FilterJobs(list, request.at("filter"))) {
      if (!job->accessible() || !job::IsFinished(job::GetJobState(*job))) continue;
      job_ids.push_back(job->id());
      owners.insert(job->owner());
    }
    respond(MakeJsonResponse({{"jobs", job_ids}, {"owners", owners}}));
  }

  void DrainWorker(const DashboardSession& session, const Json& request,
                   const ResponseCallback& respond) {
    const std::string name = request.at("worker");
    const bool is_drained = request.at("drained");
    PostCommand(respond, [=, this] {
      if (!session.user.is_administrator()) {
        return PermissionDeniedError("only the administrator can drain workers");
      }
      RETURN_IF_ERROR(dispatcher_.SetWorkerDrained(name, is_drained));
      spdlog::info("worker {} {} by {}", name, is_drained ? "drained" : "undrained",
                   session.user.name);
      return absl::OkStatus();
    });
  }

  void ListImages(const DashboardSession& session, const Json& request,
                  const ResponseCallback& respond) {
    const int count = std::clamp(request.at("count").get<int>(), 0, kMaxListedImages);
    respond(ToHttpResponse(MakeImageList(session.user, request.at("job"),
                                         {request.at("frameIndex"), request.at("callIndex")}, count,
                                         request.at("reverse"))));
  }

  Result DownloadImage(uint32_t job_id, const HttpRequest& request) {
    ASSIGN_OR_RETURN(const std::filesystem::path path, FindImagePath(job_id, request));
    return HttpResponse{.content_type = "application/octet-stream", .file_path = path};
  }

  Result EncodeThumbnail(uint32_t job_id, const HttpRequest& request) {
    ASSIGN_OR_RETURN(const std::filesystem::path path, FindImagePath(job_id, request));
    ASSIGN_OR_RETURN(const proto::JobOptions options, job_manager_.GetOptions(job_id));
    ASSIGN_OR_RETURN(const preview::Thumbnail thumbnail,
                     preview::Thumbnail::FromFile(path, options.settings()));
    return HttpResponse{
        .content_type = "image/png", .body = thumbnail.EncodePng(), .is_cacheable = true};
  }

  Result EncodeLivePreview(uint32_t job_id, const HttpRequest& /*request*/) {
    const std::shared_ptr<preview::LivePreview> live_preview = job_manager_.GetLivePreview(job_id);
    if (live_preview == nullptr) return FailedPreconditionError("job {} is not active", job_id);
    ASSIGN_OR_RETURN(std::string png, live_preview->EncodePng());
    return HttpResponse{.content_type = "image/png", .body = std::move(png)};
  }

 private:
  absl::StatusOr<DashboardSession> Authenticate(const HttpRequest& request) const {
    const std::optional<DashboardSession> session = sessions_->FindSession(request.access_token);
    if (session && job_manager_.IsUserValid(session->user)) return *session;
    return PermissionDeniedError("Your account was removed, or its join file was replaced");
  }

  // Runs `command` off the server's thread, because it writes to the disk.
  void PostCommand(const ResponseCallback& respond, std::function<absl::Status()> command) {
    command_thread_.PostTask([respond, command = std::move(command)](const std::stop_token&) {
      const absl::Status status = command();
      respond(status.ok() ? MakeJsonResponse(true) : MakeErrorResponse(status));
    });
  }

  // Returns the JobDetail of pages/dashboard/job_detail.js. For a job that `user` may not read, it
  // has only the progress.
  absl::StatusOr<Json> GetJobDetail(const job::User& user, const Job& job,
                                    size_t max_diagnostic_count) {
    ASSIGN_OR_RETURN(const execution::FrameStates states, job_manager_.GetFrameStates(job.id()));
    const std::shared_ptr<preview::LivePreview> live_preview =
        job_manager_.GetLivePreview(job.id());
    const bool is_active = live_preview != nullptr;
    const auto preview_status =
        is_active ? live_preview->PollStatus() : preview::LivePreview::PreviewStatus();
    const FrameTimeline timeline =
        MakeFrameTimeline(states, is_active, preview_status.active_frames);
    Json::array_t diagnostics;
    if (job.accessible()) {
      ASSIGN_OR_RETURN(const proto::JobHistory history, job_manager_.GetJobHistory(user, job.id()));
      diagnostics = ListDiagnostics(history);
    }
    const size_t diagnostic_count = diagnostics.size();
    diagnostics.resize(std::min(diagnostic_count, max_diagnostic_count));
    Json detail = {{"job", ToJson(job)},
                   {"cellStates", timeline.cell_states},
                   {"cellFrameIndices", timeline.cell_frame_indices},
                   {"firstFrame", states.frames[0]},
                   {"lastFrame", states.frames[states.frames.size() - 1]},
                   {"framesPerSecond", job::GetFramesPerSecond(states.options)},
                   {"diagnostics", std::move(diagnostics)},
                   {"diagnosticCount", diagnostic_count}};
    if (job.accessible() && preview_status.revision != 0) {
      detail["livePreview"] = {{"frame", states.frames[preview_status.frame_index]},
                               {"name", preview_status.file_name},
                               {"revision", preview_status.revision}};
    }
    return detail;
  }

  // Returns an array of the ImageInfo of pages/dashboard/frame_player.js.
  Result MakeImageList(const job::User& user, uint32_t job_id, store::JobStore::ImageKey start_key,
                       int count, bool reverse) {
    RETURN_IF_ERROR(job_manager_.AuthorizeJobAccess(user, job_id));
    ASSIGN_OR_RETURN(const execution::FrameStates states, job_manager_.GetFrameStates(job_id));
    ASSIGN_OR_RETURN(const auto images, job_manager_.ListImages(job_id, start_key, count, reverse));
    const output::OutputPathResolver resolver(
        "", states.options, states.frames, output::OutputPathResolver::PatternOrigin::kCoordinator);
    Json list = Json::array();
    for (const proto::ImageBegin& image : images) {
      std::filesystem::path name = std::filesystem::path(resolver.GetFileName(image)).filename();
      // The job stores the denoiser's input, whatever the format of the denoised file.
      if (states.options.settings().denoise()) name.replace_extension(".exr");
      list.push_back({{"frameIndex", image.frame_index()},
                      {"callIndex", image.call_index()},
                      {"frame", states.frames[image.frame_index()]},
                      {"name", name.string()},
                      {"digest", image.digest()}});
    }
    return MakeJsonResponse(list);
  }

  // Returns the path of a stored image. Only integers from `request` are used, so a request cannot
  // name any other file.
  absl::StatusOr<std::filesystem::path> FindImagePath(uint32_t job_id, const HttpRequest& request) {
    ASSIGN_OR_RETURN(const uint32_t frame_index, GetIntegerParameter(request, "frameIndex"));
    ASSIGN_OR_RETURN(const uint32_t call_index, GetIntegerParameter(request, "callIndex"));
    return job_manager_.FindImagePath(job_id, {frame_index, call_index});
  }

  dispatch::Dispatcher& dispatcher_;
  execution::JobManager& job_manager_;
  const std::shared_ptr<const DashboardSessions> sessions_;
  const std::string worker_join_file_path_;
  TaskThread command_thread_;
  TaskThread image_thread_;
};

}  // namespace

RouteTable MakeDashboardRoutes(dispatch::Dispatcher& dispatcher, execution::JobManager& job_manager,
                               const std::shared_ptr<const DashboardSessions>& sessions,
                               const std::string& worker_join_file_path) {
  using Handlers = DashboardHandlers;
  const auto handlers =
      std::make_shared<Handlers>(dispatcher, job_manager, sessions, worker_join_file_path);
  Routes routes = MakeAssetRoutes("dashboard/dashboard.html");
  for (const auto& [route, method] : {std::pair("POST /status", &Handlers::GetStatus),
                                      {"POST /control", &Handlers::ControlJobs},
                                      {"POST /removable-jobs", &Handlers::ListRemovableJobs},
                                      {"POST /drain", &Handlers::DrainWorker},
                                      {"POST /images", &Handlers::ListImages}}) {
    routes[route] = std::bind_front(&Handlers::HandleJsonRequest, handlers, method);
  }
  for (const auto& [route, method] : {std::pair("GET /image", &Handlers::DownloadImage),
                                      {"GET /thumbnail", &Handlers::EncodeThumbnail},
                                      {"GET /live-preview", &Handlers::EncodeLivePreview}}) {
    routes[route] = std::bind_front(&Handlers::HandleImageRequest, handlers, method);
  }
  return {
      .is_token_valid =
          [sessions](std::string_view token) { return sessions->FindSession(token).has_value(); },
      .invalid_token_help = "Run `tessera dashboard` to get a new URL.",
      .authenticated_routes = std::move(routes)};
}

}  // namespace tessera::web
