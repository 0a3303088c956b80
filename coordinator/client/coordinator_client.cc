#include "coordinator/client/coordinator_client.h"

#include <absl/time/clock.h>

#include <memory>
#include <string>
#include <utility>

#include "common/base/renderer_revision.h"
#include "common/base/version.h"
#include "common/rpc/chunked_stream.h"
#include "common/rpc/transport.h"
#include "proto/job.grpc.pb.h"
#include "proto/worker.grpc.pb.h"

namespace tessera::client {
namespace {

using Stub = proto::Jobs::Stub;

// Write errors are ignored: a broken stream also fails the call, whose status the caller checks.
template <typename Stream>
void SendChunked(Stream& stream, const google::protobuf::Message& request) {
  rpc::WriteChunks(request.SerializeAsString(), [&](std::string data, bool is_last) {
    proto::ClientMessage message;
    message.set_chunk(std::move(data));
    message.set_last_chunk(is_last);
    return stream.Write(message);
  });
}

// Sets no deadline, since keepalive detects an unresponsive coordinator.
template <typename Service, typename Request, typename Response>
absl::StatusOr<Response> CallUnary(const proto::JoinFile& join_file,
                                   grpc::Status (Service::*method)(grpc::ClientContext*,
                                                                   const Request&, Response*),
                                   const Request& request = {}) {
  Service stub(rpc::CreateChannel(join_file));
  grpc::ClientContext context;
  Response response;
  const grpc::Status status = (stub.*method)(&context, request, &response);
  RETURN_IF_ERROR(rpc::ToStatus(status, join_file));
  return response;
}

}  // namespace

absl::Status WatchJob(const proto::JoinFile& join_file, proto::Subscription subscription,
                      const job::EventSink& sink) {
  subscription.set_renderer_revision(kRendererRevision);
  Stub stub(rpc::CreateChannel(join_file));
  grpc::ClientContext context;
  const auto stream = stub.Watch(&context);
  SendChunked(*stream, subscription);
  for (proto::JobEvent event; stream->Read(&event);) {
    const job::EventAction action = sink(event);
    if (action == job::EventAction::kStop || event.has_result()) {
      context.TryCancel();
      stream->Finish();
      return absl::OkStatus();
    }
    if (event.has_image_begin() && subscription.acknowledges_images()) {
      proto::ClientMessage acknowledgment;
      acknowledgment.set_has_image(action == job::EventAction::kSkip);
      stream->Write(acknowledgment);
    }
  }
  RETURN_IF_ERROR(rpc::ToStatus(stream->Finish(), join_file));
  return UnavailableError("the coordinator ended the call without a job result");
}

absl::StatusOr<uint32_t> SubmitJob(const proto::JoinFile& join_file, const proto::Job& job) {
  Stub stub(rpc::CreateChannel(join_file));
  grpc::ClientContext context;
  proto::JobRef job_ref;
  const auto stream = stub.Submit(&context, &job_ref);
  SendChunked(*stream, job);
  stream->WritesDone();
  RETURN_IF_ERROR(rpc::ToStatus(stream->Finish(), join_file));
  return job_ref.id();
}

absl::StatusOr<TimedJobInfo> GetJobInfo(const proto::JoinFile& join_file, uint32_t job_id) {
  proto::JobRef job_ref;
  job_ref.set_id(job_id);
  const std::shared_ptr<grpc::Channel> channel = rpc::CreateChannel(join_file);
  // Connecting first keeps the TLS handshake out of the measured time. The call reports a failure.
  for (grpc_connectivity_state state = channel->GetState(/*try_to_connect=*/true);
       state == GRPC_CHANNEL_IDLE || state == GRPC_CHANNEL_CONNECTING;
       state = channel->GetState(/*try_to_connect=*/true)) {
    channel->WaitForStateChange(state, gpr_inf_future(GPR_CLOCK_REALTIME));
  }
  grpc::ClientContext context;
  TimedJobInfo call = {.request_time = absl::Now()};
  RETURN_IF_ERROR(
      rpc::ToStatus(Stub(channel).GetJobInfo(&context, job_ref, &call.info), join_file));
  call.response_time = absl::Now();
  return call;
}

absl::StatusOr<std::vector<absl::Status>> ControlJobs(const proto::JoinFile& join_file,
                                                      proto::JobCommand command,
                                                      std::span<const uint32_t> job_ids) {
  Stub stub(rpc::CreateChannel(join_file));
  std::vector<absl::Status> errors;
  for (const uint32_t job_id : job_ids) {
    command.set_id(job_id);
    grpc::ClientContext context;
    proto::Empty response;
    absl::Status status = rpc::ToStatus(stub.Control(&context, command, &response), join_file);
    if (!status.ok() && !absl::IsAborted(status)) return status;
    if (!status.ok()) errors.push_back(std::move(status));
  }
  return errors;
}

absl::StatusOr<proto::JobList> ListJobs(const proto::JoinFile& join_file) {
  return CallUnary(join_file, &Stub::ListJobs);
}

absl::StatusOr<proto::JobHistory> GetJobHistory(const proto::JoinFile& join_file, uint32_t job_id) {
  proto::JobRef job_ref;
  job_ref.set_id(job_id);
  return CallUnary(join_file, &Stub::GetJobHistory, job_ref);
}

absl::StatusOr<proto::WorkerList> ListWorkers(const proto::JoinFile& join_file) {
  return CallUnary(join_file, &Stub::ListWorkers);
}

absl::Status DrainWorker(const proto::JoinFile& join_file, const proto::DrainRequest& request) {
  return CallUnary(join_file, &Stub::DrainWorker, request).status();
}

absl::StatusOr<proto::UserSecret> ControlUser(const proto::JoinFile& join_file,
                                              const proto::UserCommand& command) {
  return CallUnary(join_file, &Stub::ControlUser, command);
}

absl::StatusOr<proto::UserList> ListUsers(const proto::JoinFile& join_file) {
  return CallUnary(join_file, &Stub::ListUsers);
}

absl::StatusOr<std::string> GetDashboardUrl(const proto::JoinFile& join_file,
                                            const proto::DashboardRequest& request) {
  ASSIGN_OR_RETURN(const proto::DashboardUrl response,
                   CallUnary(join_file, &Stub::GetDashboardUrl, request));
  return response.url();
}

absl::StatusOr<proto::JoinFile> FetchWorkerJoinFile(proto::JoinFile join_file) {
  ASSIGN_OR_RETURN(const proto::WorkerCredentials credentials,
                   CallUnary(join_file, &proto::Tiles::Stub::Invite));
  if (credentials.version() != GetHandshakeVersion()) {
    return FailedPreconditionError(
        "the coordinator at {} is version {}, and would reject workers of version {}",
        join_file.address(), credentials.version(), GetHandshakeVersion());
  }
  join_file.set_secret(credentials.worker_secret());
  return join_file;
}

}  // namespace tessera::client
