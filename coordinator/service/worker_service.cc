#include "coordinator/service/worker_service.h"

#include <absl/strings/str_replace.h>
#include <spdlog/spdlog.h>

#include <algorithm>
#include <deque>

#include "common/base/escape.h"
#include "common/base/version.h"
#include "common/rpc/chunked_stream.h"
#include "common/rpc/worker_options.h"

namespace tessera::service {
namespace {

grpc::Status GetUnassignedSceneStatus() {
  return {grpc::ABORTED, "the scene is not assigned to this worker"};
}

absl::Status ValidateHello(const proto::Hello& hello) {
  if (hello.version() != GetHandshakeVersion()) {
    return FailedPreconditionError("it is version {}, but this worker is version {}",
                                   GetHandshakeVersion(),
                                   EscapeControlCharacters(hello.version().substr(0, 40)));
  }
  if (hello.thread_count() < 1 || hello.thread_count() > rpc::kMaxWorkerThreads) {
    return InvalidArgumentError("a worker must have from 1 to {} threads", rpc::kMaxWorkerThreads);
  }
  return absl::OkStatus();
}

// Converts gRPC's peer URI to HOST:PORT.
std::string GetPeerAddress(const grpc::ServerContext& context) {
  return absl::StrReplaceAll(context.peer(),
                             {{"ipv4:", ""}, {"ipv6:", ""}, {"%5B", "["}, {"%5D", "]"}});
}

}  // namespace

grpc::Status WorkerService::Work(grpc::ServerContext* context, WorkerStream* stream) {
  proto::WorkerMessage message;
  if (!stream->Read(&message)) return grpc::Status::CANCELLED;
  const std::string address = GetPeerAddress(*context);
  const std::string label =
      fmt::format("worker {} at {}", EscapeControlCharacters(message.hello().name()), address);
  absl::Status status = ValidateHello(message.hello());
  if (!status.ok()) {
    spdlog::warn("rejected {}: {}", label, GetMessage(status));
    return {grpc::FAILED_PRECONDITION, GetMessage(status)};
  }

  const auto sent_scenes = std::make_shared<SentScenes>();
  const uint64_t connection_id = AddConnection(sent_scenes);
  RemoteWorkerConnection connection(*stream, connection_id, packager_, *sent_scenes);
  const schedule::WorkerId worker_id = dispatcher_.AddWorker(message.hello(), address, connection);
  spdlog::info("{} joined (threads: {})", label, message.hello().thread_count());
  status = ReadMessages(*stream, worker_id);
  dispatcher_.RemoveWorker(worker_id, status);
  RemoveConnection(connection_id);
  spdlog::info("{} {}", label, status.ok() ? "left" : "was lost: " + GetMessage(status));
  context->TryCancel();  // Unblocks the connection's thread, if it is in a write.
  return grpc::Status::CANCELLED;
}

absl::Status WorkerService::ReadMessages(WorkerStream& stream, schedule::WorkerId worker_id) {
  for (proto::WorkerMessage message; stream.Read(&message);) {
    if (message.has_goodbye()) return absl::OkStatus();
    if (message.has_result()) {
      RETURN_IF_ERROR(
          dispatcher_.HandleBatchResult(worker_id, std::move(*message.mutable_result())));
    } else if (message.has_pong()) {
      dispatcher_.RecordHeartbeat(worker_id);
    } else if (message.has_availability()) {
      dispatcher_.SetWorkerAvailability(worker_id, message.availability());
    }
  }
  return UnavailableError("its connection ended");
}

grpc::Status WorkerService::FetchAssets(grpc::ServerContext* context,
                                        const proto::AssetRequest* request,
                                        grpc::ServerWriter<proto::AssetChunk>* stream) {
  const std::shared_ptr<SentScenes> sent_scenes = FindConnection(request->connection_id());
  if (sent_scenes == nullptr) return grpc::Status::CANCELLED;
  const auto package = sent_scenes->FindScene(request->scene_digest());
  if (package == nullptr) return GetUnassignedSceneStatus();
  // Acquiring all the data now keeps what earlier transfers serialize until this one has sent it.
  std::deque<std::shared_ptr<const dispatch::AssetData>> pending_data;
  for (const uint32_t index : request->asset_indices()) {
    if (std::cmp_greater_equal(index, package->asset_list.assets_size())) {
      return {grpc::ABORTED, fmt::format("asset index {} is out of range", index)};
    }
    pending_data.push_back(
        packager_.AcquireAssetData(package->asset_list.assets(static_cast<int>(index)).digest()));
  }

  dispatch::TransferGate::Transfer transfer(transfer_gate_);
  const auto is_cancelled = [&] { return context->IsCancelled(); };
  for (const uint32_t index : request->asset_indices()) {
    // An eviction ends the call after the current asset.
    if (sent_scenes->FindScene(request->scene_digest()) == nullptr)
      return GetUnassignedSceneStatus();
    const proto::AssetInfo& asset = package->asset_list.assets(static_cast<int>(index));
    rpc::WriteChunks(pending_data.front()->GetBytes(*package, asset),
                     [&](std::string data, bool is_last) {
                       if (!transfer.WaitToSend(data.size(), is_cancelled)) return false;
                       sent_scenes->bytes_sent += data.size();
                       proto::AssetChunk chunk;
                       chunk.set_data(std::move(data));
                       chunk.set_is_last(is_last);
                       return stream->Write(chunk);
                     });
    pending_data.pop_front();
    if (is_cancelled() || FindConnection(request->connection_id()) == nullptr)
      return grpc::Status::CANCELLED;
  }
  return grpc::Status::OK;
}

uint64_t WorkerService::AddConnection(std::shared_ptr<SentScenes> sent_scenes) {
  const absl::MutexLock lock(&mutex_);
  connections_[++last_connection_id_] = std::move(sent_scenes);
  return last_connection_id_;
}

void WorkerService::RemoveConnection(uint64_t connection_id) {
  const absl::MutexLock lock(&mutex_);
  connections_.erase(connection_id);
}

std::shared_ptr<SentScenes> WorkerService::FindConnection(uint64_t connection_id) {
  const absl::MutexLock lock(&mutex_);
  return connections_.contains(connection_id) ? connections_.at(connection_id) : nullptr;
}

grpc::Status WorkerService::Invite(grpc::ServerContext* /*context*/,
                                   const proto::EmptyPayload* /*request*/,
                                   proto::WorkerCredentials* response) {
  response->set_version(GetHandshakeVersion());
  response->set_worker_secret(worker_secret_);
  return grpc::Status::OK;
}

grpc::Status WorkerService::GetQueueStatus(grpc::ServerContext* /*context*/,
                                           const proto::EmptyPayload* /*request*/,
                                           proto::QueueStatus* response) {
  response->set_has_running_job(job_manager_.HasRunningJob());
  response->set_batch_count(dispatcher_.stats().batch_count);
  return grpc::Status::OK;
}

}  // namespace tessera::service
