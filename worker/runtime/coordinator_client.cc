#include "worker/runtime/coordinator_client.h"

#include <absl/time/clock.h>
#include <spdlog/spdlog.h>

#include <atomic>
#include <functional>
#include <optional>
#include <span>
#include <thread>
#include <utility>

#include "common/base/blocking_queue.h"
#include "common/base/stopwatch.h"
#include "common/rpc/block_deduplication.h"
#include "common/rpc/chunked_stream.h"
#include "common/rpc/transport.h"
#include "proto/worker.grpc.pb.h"
#include "worker/runtime/scene_loader.h"

namespace tessera::runtime {
namespace {

constexpr absl::Duration kAvailabilityPollInterval = absl::Milliseconds(250);

// Reassembles scenes from their chunks.
class SceneAssembler {
 public:
  // Returns the scene if `chunk` is its last chunk.
  absl::StatusOr<std::optional<SerializedScene>> AddChunk(const proto::SceneChunk& chunk) {
    for (const proto::Block& block : chunk.blocks()) {
      ASSIGN_OR_RETURN(const std::string bytes, block_decoder_.DecodeBlock(block));
      (block_count_++ < chunk.asset_list_block_count() ? asset_list_bytes_ : scene_bytes_) += bytes;
    }
    if (!chunk.is_last()) return std::nullopt;
    block_count_ = 0;
    SerializedScene scene = {.digest = chunk.digest(), .bytes = std::exchange(scene_bytes_, {})};
    if (!scene.asset_list.ParseFromString(std::exchange(asset_list_bytes_, {}))) {
      return DataLossError("the asset list is malformed");
    }
    return scene;
  }

 private:
  rpc::BlockDecoder block_decoder_;
  uint32_t block_count_ = 0;
  std::string asset_list_bytes_;
  std::string scene_bytes_;
};

// One gRPC stream, from the Hello message until it is closed.
class Session {
 public:
  Session(const proto::JoinFile& join_file, const ConnectionDelegate& delegate)
      : join_file_(join_file), delegate_(delegate), stub_(rpc::CreateChannel(join_file)) {}

  absl::Status Run(const std::string& name, const WorkerFactory& make_worker,
                   AssetCache& asset_cache, const std::stop_token& stop) {
    const Worker::ResultCallback send_result = std::bind_front(&Session::SendResult, this);
    ASSIGN_OR_RETURN(worker_, make_worker(send_result));
    hello_ = worker_->MakeHello();
    hello_.set_name(name);
    hello_.set_availability(delegate_.poll_availability());
    loader_.emplace(*worker_, asset_cache, std::bind_front(&Session::FetchAssets, this),
                    send_result);
    // The coordinator acknowledges Goodbye by closing the stream.
    const std::stop_callback send_goodbye(
        stop, [this] { SendEmptyMessage(&proto::WorkerMessage::mutable_goodbye); });

    const std::unique_ptr<Stream> stream = stub_.Work(&context_);
    // Writing on a separate thread keeps a slow network from blocking the render threads.
    std::thread sender([&] { WriteMessages(*stream); });
    absl::Status status;
    for (proto::CoordinatorMessage command; status.ok() && stream->Read(&command);) {
      status = HandleCommand(command);
    }
    if (!status.ok()) context_.TryCancel();
    closed_.request_stop();
    send_queue_.Close();
    sender.join();
    status.Update(rpc::ToStatus(stream->Finish(), join_file_));
    return status.ok() ? UnavailableError("the coordinator ended the stream") : status;
  }

  bool has_joined() const { return connection_id_ != 0; }

 private:
  using Stream = grpc::ClientReaderWriter<proto::WorkerMessage, proto::CoordinatorMessage>;

  void SendResult(proto::BatchResult result) {
    proto::WorkerMessage message;
    *message.mutable_result() = std::move(result);
    send_queue_.Push(std::move(message));
  }

  void SendEmptyMessage(proto::EmptyPayload* (proto::WorkerMessage::*field)()) {
    proto::WorkerMessage message;
    (message.*field)();
    send_queue_.Push(std::move(message));
  }

  // Writes the Hello, and then the queued messages and each change of availability.
  void WriteMessages(Stream& stream) {
    proto::WorkerMessage update;
    *update.mutable_hello() = hello_;
    stream.Write(update);
    update.set_availability(hello_.availability());
    while (!closed_.stop_requested()) {
      if (const auto message = send_queue_.Pop(kAvailabilityPollInterval)) stream.Write(*message);
      const proto::Availability availability = delegate_.poll_availability();
      if (availability == update.availability()) continue;
      update.set_availability(availability);
      stream.Write(update);
    }
  }

  absl::Status HandleCommand(const proto::CoordinatorMessage& command) {
    if (command.has_welcome()) {
      connection_id_ = command.welcome().connection_id();
      spdlog::info("joined {} (threads: {}, SIMD: {})", join_file_.address(), hello_.thread_count(),
                   hello_.simd_isa());
      delegate_.on_connected();
    } else if (command.has_scene_chunk()) {
      ASSIGN_OR_RETURN(auto scene, scene_assembler_.AddChunk(command.scene_chunk()));
      if (scene) loader_->AddScene(*std::move(scene));
    } else if (command.has_batch()) {
      loader_->SubmitBatch(command.batch());
    } else if (command.has_cancel_batch()) {
      loader_->CancelBatch(command.cancel_batch());
    } else if (command.has_evict_scene()) {
      loader_->EvictScene(command.evict_scene());
    } else if (command.has_ping()) {
      SendEmptyMessage(&proto::WorkerMessage::mutable_pong);
    }
    return absl::OkStatus();
  }

  // A SceneLoader::Fetcher.
  absl::Status FetchAssets(const std::string& scene_digest, std::span<const uint32_t> asset_indices,
                           AssetCache::AssetCallback on_asset) {
    proto::AssetRequest request;
    request.set_connection_id(connection_id_);
    request.set_scene_digest(scene_digest);
    request.mutable_asset_indices()->Add(asset_indices.begin(), asset_indices.end());
    grpc::ClientContext context;
    const std::stop_callback cancel_call(closed_.get_token(), [&] { context.TryCancel(); });
    const auto stream = stub_.FetchAssets(&context, request);

    absl::Status status;
    rpc::ChunkAssembler assembler;
    auto index = asset_indices.begin();
    for (proto::AssetChunk chunk;
         status.ok() && index != asset_indices.end() && stream->Read(&chunk);) {
      if (const auto compressed = assembler.AddChunk(chunk.data(), chunk.is_last())) {
        status = on_asset(*index++, *compressed);
      }
    }
    if (!status.ok() || index == asset_indices.end()) context.TryCancel();
    const grpc::Status call_status = stream->Finish();
    if (!status.ok() || index == asset_indices.end()) return status;
    if (call_status.error_code() == grpc::ABORTED) return rpc::ToStatus(call_status, join_file_);
    context_.TryCancel();
    return UnavailableError("the transfer of assets was interrupted");
  }

  const proto::JoinFile& join_file_;
  const ConnectionDelegate& delegate_;
  proto::Tiles::Stub stub_;
  grpc::ClientContext context_;
  std::stop_source closed_;
  proto::Hello hello_;
  std::atomic<uint64_t> connection_id_ = 0;
  BlockingQueue<proto::WorkerMessage> send_queue_;
  SceneAssembler scene_assembler_;
  std::unique_ptr<Worker> worker_;
  std::optional<SceneLoader> loader_;
};

}  // namespace

absl::Status RunWorkerLoop(const proto::JoinFile& join_file, const std::string& name,
                           const WorkerFactory& make_worker, AssetCache& asset_cache,
                           const std::stop_token& stop, const ConnectionDelegate& delegate) {
  for (bool is_first_attempt = true; !stop.stop_requested(); is_first_attempt = false) {
    Session session(join_file, delegate);
    absl::Status status = session.Run(name, make_worker, asset_cache, stop);
    if (stop.stop_requested()) break;
    if (!absl::IsUnavailable(status)) return status;
    delegate.on_disconnected(status);
    if (is_first_attempt || session.has_joined()) {
      spdlog::warn("{}; will keep trying", GetMessage(status));
    }
    absl::SleepFor(absl::Milliseconds(session.has_joined() ? 50 : 500));
  }
  return absl::OkStatus();
}

void WaitForEmptyQueue(const proto::JoinFile& join_file, double seconds) {
  uint64_t batch_count = 0;
  for (Stopwatch idle_time; idle_time.elapsed_seconds() < seconds;) {
    absl::SleepFor(absl::Seconds(seconds / 10));
    grpc::ClientContext context;
    proto::QueueStatus queue;
    if (!proto::Tiles::NewStub(rpc::CreateChannel(join_file))
             ->GetQueueStatus(&context, {}, &queue)
             .ok()) {
      continue;
    }
    if (std::exchange(batch_count, queue.batch_count()) != queue.batch_count() ||
        queue.has_running_job()) {
      idle_time = {};
    }
  }
}

}  // namespace tessera::runtime
