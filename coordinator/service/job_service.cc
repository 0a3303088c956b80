#include "coordinator/service/job_service.h"

#include <spdlog/spdlog.h>

#include <optional>
#include <utility>

#include "common/base/renderer_revision.h"
#include "common/gml/vm/limits.h"
#include "common/rpc/chunked_stream.h"

namespace tessera::service {
namespace {

constexpr size_t kMaxJobBytes = 2 * gml::kMaxSourceBytes;

using WatchStream = grpc::ServerReaderWriter<proto::JobEvent, proto::ClientMessage>;

grpc::Status ToGrpcStatus(const absl::Status& status) {
  constexpr size_t kMaxMessageBytes =
      2000;  // gRPC sends the message as metadata, which is limited.
  if (status.ok()) return grpc::Status::OK;
  return {grpc::ABORTED, GetMessage(status).substr(0, kMaxMessageBytes)};
}

// Reads the chunks of one serialized message from `stream`, and parses them into `request`.
template <typename Stream>
absl::Status ReadChunkedRequest(Stream& stream, google::protobuf::Message& request) {
  rpc::ChunkAssembler assembler;
  for (proto::ClientMessage message; stream.Read(&message);) {
    if (assembler.buffered_bytes() + message.chunk().size() > kMaxJobBytes) {
      return ResourceExhaustedError("the job exceeds the limit of {} MiB", kMaxJobBytes >> 20);
    }
    if (const auto bytes = assembler.AddChunk(message.chunk(), message.last_chunk())) {
      return request.ParseFromString(*bytes) ? absl::OkStatus()
                                             : InvalidArgumentError("the job is malformed");
    }
  }
  return DataLossError("the job is truncated");
}

// Coalesces contiguous image chunks, since a gRPC message costs more than a copy of a small band.
class CoalescingEventWriter {
 public:
  explicit CoalescingEventWriter(WatchStream& stream) : stream_(stream) {}

  // An image chunk may be buffered until the next event. Returns false if the stream is broken.
  bool Write(const proto::JobEvent& event) {
    if (CanAppend(event)) {
      pending_event_.mutable_image_chunk()->mutable_data()->append(event.image_chunk().data());
      return true;
    }
    if (pending_event_.has_image_chunk() && !stream_.Write(std::exchange(pending_event_, {}))) {
      return false;
    }
    if (!event.has_image_chunk() || event.image_chunk().data().size() > kMaxChunkBytes / 2) {
      return stream_.Write(event);
    }
    pending_event_ = event;
    return true;
  }

 private:
  static constexpr size_t kMaxChunkBytes = 256 << 10;

  bool CanAppend(const proto::JobEvent& event) const {
    const proto::ImageChunk& pending = pending_event_.image_chunk();
    const proto::ImageChunk& next = event.image_chunk();
    return pending_event_.has_image_chunk() && event.has_image_chunk() &&
           pending.image_id() == next.image_id() &&
           pending.offset() + pending.data().size() == next.offset() &&
           pending.data().size() + next.data().size() <= kMaxChunkBytes;
  }

  WatchStream& stream_;
  proto::JobEvent pending_event_;
};

void ServeSubscription(execution::JobManager& job_manager, const job::User& user,
                       const proto::Subscription& subscription, WatchStream& stream) {
  job::IntervalSet skipped_frames;
  for (const proto::Subscription::FrameRange& range : subscription.excluded_frames()) {
    skipped_frames.Insert(range.begin_index(), range.end_index());
  }
  if (subscription.renderer_revision() == kRendererRevision) {
    for (const proto::Subscription::FrameRange& range : subscription.skipped_frames()) {
      skipped_frames.Insert(range.begin_index(), range.end_index());
    }
  }

  CoalescingEventWriter writer(stream);
  bool is_disconnected = false;
  const job::EventSink sink = [&](const proto::JobEvent& event) {
    const bool expects_acknowledgment =
        event.has_image_begin() && subscription.acknowledges_images();
    proto::ClientMessage acknowledgment;
    is_disconnected = is_disconnected || !writer.Write(event) ||
                      (expects_acknowledgment && !stream.Read(&acknowledgment));
    if (is_disconnected) return job::EventAction::kStop;
    return acknowledgment.has_image() ? job::EventAction::kSkip : job::EventAction::kContinue;
  };
  if (subscription.has_attached_job()) {
    job_manager.RunAttachedJob(user, subscription.attached_job(), skipped_frames, sink);
  } else {
    job_manager.FollowJob(user, subscription.submitted_job_id(),
                          {std::move(skipped_frames), subscription.is_snapshot()}, sink);
  }
}

}  // namespace

absl::StatusOr<job::User> GetCaller(const grpc::ServerContext& context,
                                    const store::UserRegistry& users) {
  std::optional<job::User> user = users.Authenticate(rpc::GetCallSecret(context));
  if (!user) return PermissionDeniedError("the secret in the join file has been revoked");
  return *std::move(user);
}

void JobService::SetAdvertisedAddress(std::string address) {
  const absl::MutexLock lock(&mutex_);
  advertised_address_ = std::move(address);
}

void JobService::SetDashboardUrlProvider(DashboardUrlProvider provider) {
  const absl::MutexLock lock(&mutex_);
  dashboard_url_provider_ = std::move(provider);
}

grpc::Status JobService::Watch(grpc::ServerContext* context, WatchStream* stream) {
  proto::Subscription subscription;
  if (const absl::Status status = ReadChunkedRequest(*stream, subscription); !status.ok()) {
    return ToGrpcStatus(status);
  }
  return HandleCall(context, [&](const job::User& user) {
    ServeSubscription(job_manager_, user, subscription, *stream);
    return absl::OkStatus();
  });
}

grpc::Status JobService::Submit(grpc::ServerContext* context,
                                grpc::ServerReader<proto::ClientMessage>* stream,
                                proto::JobRef* response) {
  proto::Job job;
  if (const absl::Status status = ReadChunkedRequest(*stream, job); !status.ok()) {
    return ToGrpcStatus(status);
  }
  // A client that has gone away would never learn the job's ID.
  if (context->IsCancelled()) return grpc::Status::CANCELLED;
  return HandleCall(context, [&](const job::User& user) -> absl::Status {
    ASSIGN_OR_RETURN(const uint32_t job_id, job_manager_.SubmitJob(user, job));
    response->set_id(job_id);
    return absl::OkStatus();
  });
}

grpc::Status JobService::GetJobInfo(grpc::ServerContext* context, const proto::JobRef* request,
                                    proto::JobInfo* response) {
  return HandleCall(context, [&](const job::User& user) -> absl::Status {
    ASSIGN_OR_RETURN(*response, job_manager_.GetJobInfo(user, request->id()));
    return absl::OkStatus();
  });
}

grpc::Status JobService::GetJobHistory(grpc::ServerContext* context, const proto::JobRef* request,
                                       proto::JobHistory* response) {
  return HandleCall(context, [&](const job::User& user) -> absl::Status {
    ASSIGN_OR_RETURN(*response, job_manager_.GetJobHistory(user, request->id()));
    return absl::OkStatus();
  });
}

grpc::Status JobService::Control(grpc::ServerContext* context, const proto::JobCommand* request,
                                 proto::Empty* /*response*/) {
  return HandleCall(context, [&](const job::User& user) -> absl::Status {
    return job_manager_.ControlJob(user, *request);
  });
}

grpc::Status JobService::ListJobs(grpc::ServerContext* context, const proto::Empty* /*request*/,
                                  proto::JobList* response) {
  return HandleCall(context, [&](const job::User& user) -> absl::Status {
    *response = job_manager_.ListJobs(user);
    return absl::OkStatus();
  });
}

grpc::Status JobService::ListWorkers(grpc::ServerContext* /*context*/,
                                     const proto::Empty* /*request*/, proto::WorkerList* response) {
  *response = dispatcher_.ListWorkers();
  return grpc::Status::OK;
}

grpc::Status JobService::DrainWorker(grpc::ServerContext* context,
                                     const proto::DrainRequest* request,
                                     proto::Empty* /*response*/) {
  return HandleCall(context, [&](const job::User& user) -> absl::Status {
    if (!user.is_administrator()) {
      return PermissionDeniedError("only the administrator, with join.json, can drain workers");
    }
    RETURN_IF_ERROR(dispatcher_.SetWorkerDrained(request->name(), request->drained()));
    spdlog::info("worker {} {} by {}", request->name(),
                 request->drained() ? "drained" : "undrained", user.name);
    return absl::OkStatus();
  });
}

grpc::Status JobService::ControlUser(grpc::ServerContext* context,
                                     const proto::UserCommand* request,
                                     proto::UserSecret* response) {
  return HandleCall(context, [&](const job::User& user) -> absl::Status {
    ASSIGN_OR_RETURN(*response->mutable_secret(), job_manager_.ControlUser(user, *request));
    const absl::MutexLock lock(&mutex_);
    response->set_address(advertised_address_);
    return absl::OkStatus();
  });
}

grpc::Status JobService::ListUsers(grpc::ServerContext* context, const proto::Empty* /*request*/,
                                   proto::UserList* response) {
  return HandleCall(context, [&](const job::User& user) -> absl::Status {
    ASSIGN_OR_RETURN(*response, job_manager_.ListUsers(user));
    return absl::OkStatus();
  });
}

grpc::Status JobService::GetDashboardUrl(grpc::ServerContext* context,
                                         const proto::DashboardRequest* request,
                                         proto::DashboardUrl* response) {
  return HandleCall(context, [&](const job::User& user) -> absl::Status {
    const absl::MutexLock lock(&mutex_);
    if (dashboard_url_provider_ == nullptr)
      return FailedPreconditionError("the coordinator is not serving a dashboard");
    response->set_url(dashboard_url_provider_(user, *request));
    return absl::OkStatus();
  });
}

grpc::Status JobService::HandleCall(
    const grpc::ServerContext* context,
    absl::FunctionRef<absl::Status(const job::User&)> handle) const {
  const absl::StatusOr<job::User> user = GetCaller(*context, users_);
  return ToGrpcStatus(user.ok() ? handle(*user) : user.status());
}

}  // namespace tessera::service
