#include "coordinator/service/asset_service.h"

#include <optional>
#include <string>
#include <vector>

#include "common/base/compression.h"
#include "common/rpc/transport.h"

namespace tessera::service {
namespace {

absl::StatusOr<std::string> ReadChunk(AssetService::UploadStream& stream) {
  proto::UploadRequest request;
  if (!stream.Read(&request)) return DataLossError("the upload is truncated");
  std::optional<std::string> chunk = Decompress(request.chunk(), rpc::kChunkBytes);
  if (!chunk || chunk->empty()) return InvalidArgumentError("a chunk of the upload is malformed");
  return *std::move(chunk);
}

}  // namespace

grpc::Status AssetService::Upload(grpc::ServerContext* context, UploadStream* stream) {
  const absl::Status status = RunUpload(*context, *stream);
  return status.ok() ? grpc::Status::OK : grpc::Status(grpc::ABORTED, GetMessage(status));
}

absl::Status AssetService::RunUpload(grpc::ServerContext& context, UploadStream& stream) {
  ASSIGN_OR_RETURN(const job::UserId user_id, get_user_id_(context));
  proto::UploadRequest request;
  if (!stream.Read(&request)) return DataLossError("the upload is truncated");
  ASSIGN_OR_RETURN(const auto upload, BeginUpload(user_id, request));
  proto::UploadResponse response;
  for (const uint32_t index : upload->missing_indices()) response.add_missing_indices(index);
  stream.Write(response);
  RETURN_IF_ERROR(upload->ReceiveFiles([&] { return ReadChunk(stream); }));
  stream.Write(proto::UploadResponse());
  stream.Read(&request);  // Returns when the client ends the call.
  return absl::OkStatus();
}

absl::StatusOr<std::unique_ptr<store::AssetStore::Upload>> AssetService::BeginUpload(
    job::UserId user_id, const proto::UploadRequest& request) {
  std::vector<store::AssetFile> files;
  for (const proto::UploadRequest::File& file : request.files()) {
    files.push_back({file.digest(), file.size_bytes()});
  }
  const absl::MutexLock lock(&admission_mutex_);
  if (const uint64_t added_bytes = store_.CountAddedBytes(user_id, files); added_bytes > 0) {
    RETURN_IF_ERROR(check_quota_(user_id, added_bytes));
  }
  return store_.BeginUpload(user_id, std::move(files));
}

}  // namespace tessera::service
