// Implements the upload service, which proto/asset.proto specifies.
#pragma once

#include <absl/synchronization/mutex.h>

#include <cstdint>
#include <functional>
#include <memory>
#include <utility>

#include "coordinator/store/asset_store.h"
#include "proto/asset.grpc.pb.h"

namespace tessera::service {

class AssetService : public proto::Assets::Service {
 public:
  using UserResolver = std::function<absl::StatusOr<job::UserId>(grpc::ServerContext& context)>;
  // Fails if `added_bytes` more would exceed the user's quota.
  using QuotaChecker = std::function<absl::Status(job::UserId user_id, uint64_t added_bytes)>;
  using UploadStream = grpc::ServerReaderWriter<proto::UploadResponse, proto::UploadRequest>;

  AssetService(store::AssetStore& store, UserResolver get_user_id, QuotaChecker check_quota)
      : store_(store), get_user_id_(std::move(get_user_id)), check_quota_(std::move(check_quota)) {}

  grpc::Status Upload(grpc::ServerContext* context, UploadStream* stream) override;

 private:
  absl::Status RunUpload(grpc::ServerContext& context, UploadStream& stream);
  absl::StatusOr<std::unique_ptr<store::AssetStore::Upload>> BeginUpload(
      job::UserId user_id, const proto::UploadRequest& request);

  store::AssetStore& store_;
  const UserResolver get_user_id_;
  const QuotaChecker check_quota_;
  // Makes the quota check atomic with the reservation that follows it.
  absl::Mutex admission_mutex_;
};

}  // namespace tessera::service
