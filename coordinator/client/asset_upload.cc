#include "coordinator/client/asset_upload.h"

#include <absl/cleanup/cleanup.h>

#include <algorithm>
#include <cstdint>
#include <cstdio>
#include <string>
#include <utility>
#include <vector>

#include "common/base/compression.h"
#include "common/base/sha256.h"
#include "common/rpc/transport.h"
#include "proto/asset.grpc.pb.h"

namespace tessera::client {
namespace {

using BundleFile = proto::SourceBundle::File;

class UploadCall : public AssetUpload {
 public:
  explicit UploadCall(const proto::JoinFile& join_file)
      : join_file_(join_file),
        stub_(rpc::CreateChannel(join_file)),
        stream_(stub_.Upload(&context_)) {}

  ~UploadCall() override {
    if (stream_ != nullptr) EndCall().IgnoreError();
  }

  absl::Status SendMissingFiles(const std::vector<const BundleFile*>& files) {
    proto::UploadRequest request;
    for (const BundleFile* file : files) {
      proto::UploadRequest::File& listed_file = *request.add_files();
      listed_file.set_digest(file->digest());
      listed_file.set_size_bytes(file->size_bytes());
    }
    proto::UploadResponse response;
    if (!stream_->Write(request) || !stream_->Read(&response)) return EndCall();
    for (const uint32_t index : response.missing_indices()) {
      if (index >= files.size()) return InternalError("file index {} is out of range", index);
      RETURN_IF_ERROR(SendFile(*files[index]));
    }
    return stream_->Read(&response) ? absl::OkStatus() : EndCall();
  }

 private:
  absl::Status SendFile(const BundleFile& file) {
    std::FILE* const input = std::fopen(file.name().c_str(), "rbe");
    if (input == nullptr) return SystemError("cannot read {}", file.name());
    const absl::Cleanup close_input = [input] { std::fclose(input); };
    Sha256Hasher hasher;
    for (uint64_t remaining_bytes = file.size_bytes(); remaining_bytes > 0;) {
      std::string chunk(std::min<uint64_t>(remaining_bytes, rpc::kChunkBytes), '\0');
      const bool is_complete = std::fread(chunk.data(), 1, chunk.size(), input) == chunk.size();
      if (std::ferror(input) != 0) return SystemError("cannot read {}", file.name());
      hasher.Update(chunk);
      remaining_bytes -= chunk.size();
      if (!is_complete || (remaining_bytes == 0 && hasher.Finish() != file.digest())) {
        return FailedPreconditionError("{} has changed since the scene was read", file.name());
      }
      proto::UploadRequest request;
      request.set_chunk(Compress(chunk));
      if (!stream_->Write(request)) return EndCall();
    }
    return absl::OkStatus();
  }

  // Returns the error that explains a failed read or write.
  absl::Status EndCall() {
    const auto stream = std::move(stream_);
    stream->WritesDone();
    for (proto::UploadResponse response; stream->Read(&response);) continue;
    RETURN_IF_ERROR(rpc::ToStatus(stream->Finish(), join_file_));
    return InternalError("the coordinator ended the upload early");
  }

  const proto::JoinFile join_file_;
  proto::Assets::Stub stub_;
  grpc::ClientContext context_;
  std::unique_ptr<grpc::ClientReaderWriter<proto::UploadRequest, proto::UploadResponse>> stream_;
};

}  // namespace

absl::StatusOr<std::unique_ptr<AssetUpload>> AssetUpload::Start(const proto::JoinFile& join_file,
                                                                const proto::SourceBundle& bundle) {
  std::vector<const BundleFile*> files;
  for (const BundleFile& file : bundle.files()) {
    if (!file.digest().empty()) files.push_back(&file);
  }
  if (files.empty()) return std::make_unique<AssetUpload>();
  auto call = std::make_unique<UploadCall>(join_file);
  RETURN_IF_ERROR(call->SendMissingFiles(files));
  return call;
}

}  // namespace tessera::client
