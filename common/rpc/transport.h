// Creates every gRPC channel and server, with TLS and a pinned certificate, a secret on every call,
// and matching keepalive settings.
#pragma once

#include <grpcpp/channel.h>
#include <grpcpp/server.h>
#include <grpcpp/server_context.h>

#include <functional>
#include <memory>
#include <span>
#include <string>
#include <string_view>

#include "common/base/status.h"
#include "common/rpc/tcp_listener.h"
#include "proto/credentials.pb.h"

namespace tessera::rpc {

// The chunk size for payloads that can be larger than one message.
inline constexpr size_t kChunkBytes = size_t{1} << 20;

// Returns a channel to the coordinator of `join_file`. It shares its connection with no other.
std::shared_ptr<grpc::Channel> CreateChannel(const proto::JoinFile& join_file);

// Converts the `status` of a call to the coordinator of `join_file` to an error for the user. The
// code is kUnavailable if a retry can succeed, and kUnimplemented if the versions differ.
absl::Status ToStatus(const grpc::Status& status, const proto::JoinFile& join_file);

struct ListeningServer {
  std::unique_ptr<grpc::Server> server;
  int port = 0;
  // Destroy it before shutting `server` down.
  std::unique_ptr<TcpListener> listener;
};

// Called for each call that has neither of the identity's secrets. It must not block.
using UserSecretPredicate = std::function<bool(std::string_view secret)>;

// Serves `services` and gRPC's health service on `address`. The worker secret authorizes only the
// health service and Tiles, and a user's secret everything except Tiles.
absl::StatusOr<ListeningServer> StartServer(const std::string& address,
                                            const proto::Identity& identity,
                                            std::span<grpc::Service* const> services,
                                            UserSecretPredicate is_user_secret = nullptr);

// Returns the secret with which the call of `context` was authorized.
std::string_view GetCallSecret(const grpc::ServerContext& context);

}  // namespace tessera::rpc
