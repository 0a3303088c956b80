#include "common/rpc/transport.h"

#include <absl/synchronization/mutex.h>
#include <grpcpp/create_channel.h>
#include <grpcpp/health_check_service_interface.h>
#include <grpcpp/security/auth_metadata_processor.h>
#include <grpcpp/server_builder.h>
#include <openssl/crypto.h>

#include <algorithm>
#include <array>
#include <cstdlib>
#include <map>
#include <mutex>
#include <utility>

#include "common/base/version.h"
#include "common/rpc/credentials.h"
#include "common/rpc/grpc_failure.h"
#include "common/rpc/peer_timeout.h"

namespace tessera::rpc {
namespace {

// Returns the channel arguments on which clients and the server must agree.
auto GetChannelArguments() {
  // An unresponsive peer is disconnected after the keepalive time plus the keepalive timeout.
  const auto ping_milliseconds = static_cast<int>(GetPeerTimeoutSeconds() * 1000 / 5);
  return std::to_array<std::pair<const char*, int>>({
      {GRPC_ARG_KEEPALIVE_TIME_MS, ping_milliseconds},
      {GRPC_ARG_KEEPALIVE_TIMEOUT_MS, 4 * ping_milliseconds},
      {GRPC_ARG_KEEPALIVE_PERMIT_WITHOUT_CALLS, 1},
      {GRPC_ARG_HTTP2_MAX_PINGS_WITHOUT_DATA, 0},
      {GRPC_ARG_HTTP2_MIN_RECV_PING_INTERVAL_WITHOUT_DATA_MS, 1'000},
      {GRPC_ARG_HTTP2_MAX_PING_STRIKES, 0},
      // The largest message is a BatchResult.
      {GRPC_ARG_MAX_RECEIVE_MESSAGE_LENGTH, 256 << 20},
  });
}

void ConfigureGrpc() {
  static std::once_flag once;
  std::call_once(once, [] {
    CaptureGrpcLog();
    // Debian's Abseil enables deadlock detection, which takes a global lock on every mutex.
    absl::SetMutexDeadlockDetectionMode(absl::OnDeadlockCycle::kIgnore);
    // Resolve names with getaddrinfo, as ssh does. gRPC's default resolver bypasses NSS.
    setenv("GRPC_DNS_RESOLVER", "native", 1);  // NOLINT(concurrency-mt-unsafe)
  });
}

using Metadata = std::multimap<grpc::string_ref, grpc::string_ref>;

std::string_view GetHeader(const Metadata& metadata, const char* key) {
  const auto entry = metadata.lower_bound(key);
  if (entry == metadata.end() || entry->first != key) return {};
  return {entry->second.data(), entry->second.size()};
}

std::string_view GetBearerToken(const Metadata& metadata) {
  constexpr std::string_view kPrefix = "Bearer ";
  const std::string_view header = GetHeader(metadata, "authorization");
  return header.starts_with(kPrefix) ? header.substr(kPrefix.size()) : "";
}

// Authorizes a call by its bearer token, before any of its messages is read.
class BearerTokenAuthorizer : public grpc::AuthMetadataProcessor {
 public:
  BearerTokenAuthorizer(const proto::Identity& identity, UserSecretPredicate is_user_secret)
      : client_secret_(identity.client_secret()),
        worker_secret_(identity.worker_secret()),
        is_user_secret_(std::move(is_user_secret)) {}

  bool IsBlocking() const override { return false; }

  grpc::Status Process(const InputMetadata& metadata, grpc::AuthContext* /*context*/,
                       OutputMetadata* /*consumed*/, OutputMetadata* /*response*/) override {
    const std::string_view secret = GetBearerToken(metadata);
    const std::string_view path = GetHeader(metadata, ":path");
    const bool is_worker_call = path.starts_with("/tessera.proto.Tiles/");
    if (IsSecretEqual(secret, client_secret_)) return grpc::Status::OK;
    if (IsSecretEqual(secret, worker_secret_)) {
      if (is_worker_call || path.starts_with("/grpc.health.v1.Health/")) return grpc::Status::OK;
      return {grpc::PERMISSION_DENIED, "worker.json authorizes only workers; use join.json"};
    }
    if (is_user_secret_ == nullptr || !is_user_secret_(secret)) {
      return {grpc::UNAUTHENTICATED, "the secret in the join file is wrong, or has been revoked"};
    }
    // A worker would see other users' scenes.
    if (!is_worker_call) return grpc::Status::OK;
    return {grpc::PERMISSION_DENIED, "a user's join file cannot start workers; use worker.json"};
  }

 private:
  // Compares in constant time.
  static bool IsSecretEqual(std::string_view secret, const std::string& expected_secret) {
    return secret.size() == expected_secret.size() &&
           CRYPTO_memcmp(secret.data(), expected_secret.data(), expected_secret.size()) == 0;
  }

  const std::string client_secret_;
  const std::string worker_secret_;
  const UserSecretPredicate is_user_secret_;
};

}  // namespace

std::shared_ptr<grpc::Channel> CreateChannel(const proto::JoinFile& join_file) {
  ConfigureGrpc();
  grpc::ChannelArguments arguments;
  for (const auto& [name, value] : GetChannelArguments()) arguments.SetInt(name, value);
  arguments.SetSslTargetNameOverride(kCertificateName);
  arguments.SetInt(GRPC_ARG_ENABLE_HTTP_PROXY, 0);
  arguments.SetInt(GRPC_ARG_USE_LOCAL_SUBCHANNEL_POOL, 1);
  arguments.SetInt(GRPC_ARG_MIN_RECONNECT_BACKOFF_MS, 4'000);  // Also the connect timeout.
  const auto credentials = grpc::CompositeChannelCredentials(
      grpc::SslCredentials({.pem_root_certs = join_file.certificate()}),
      grpc::AccessTokenCredentials(join_file.secret()));
  return grpc::CreateCustomChannel("dns:///" + join_file.address(), credentials, arguments);
}

absl::Status ToStatus(const grpc::Status& status, const proto::JoinFile& join_file) {
  const std::string& address = join_file.address();
  const std::string& reason = status.error_message();
  switch (status.error_code()) {
    case grpc::OK:
      return absl::OkStatus();
    case grpc::ABORTED:
      return AbortedError("{}", reason);
    case grpc::UNAUTHENTICATED:
    case grpc::PERMISSION_DENIED:
      return PermissionDeniedError("the coordinator at {} refused: {}", address, reason);
    case grpc::FAILED_PRECONDITION:
      return FailedPreconditionError("the coordinator at {} refused: {}", address, reason);
    case grpc::UNIMPLEMENTED:
      return UnimplementedError(
          "the versions differ: the coordinator at {} does not support this client, which is "
          "version {}; install the same version on both",
          address, GetHandshakeVersion());
    default:
      const GrpcFailure failure = DiagnoseGrpcFailure(reason);
      if (failure.is_certificate_mismatch) {
        return PermissionDeniedError(
            "the server at {} does not have the certificate in the join file", address);
      }
      return UnavailableError("no connection to the coordinator at {}: {}", address,
                              failure.connect_error);
  }
}

absl::StatusOr<ListeningServer> StartServer(const std::string& address,
                                            const proto::Identity& identity,
                                            std::span<grpc::Service* const> services,
                                            UserSecretPredicate is_user_secret) {
  ASSIGN_OR_RETURN(std::unique_ptr<TcpListener> listener, TcpListener::Open(address));
  ConfigureGrpc();
  grpc::SslServerCredentialsOptions tls;
  tls.pem_key_cert_pairs.push_back({identity.private_key(), identity.certificate()});
  const std::shared_ptr<grpc::ServerCredentials> credentials = grpc::SslServerCredentials(tls);
  credentials->SetAuthMetadataProcessor(
      std::make_shared<BearerTokenAuthorizer>(identity, std::move(is_user_secret)));

  grpc::EnableDefaultHealthCheckService(true);
  grpc::ServerBuilder builder;
  for (const auto& [name, value] : GetChannelArguments()) builder.AddChannelArgument(name, value);
  // By default, a silent connection holds its descriptor for two minutes.
  builder.AddChannelArgument(GRPC_ARG_SERVER_HANDSHAKE_TIMEOUT_MS,
                             static_cast<int>(1000 * std::max(GetPeerTimeoutSeconds(), 10.0)));
  for (grpc::Service* service : services) builder.RegisterService(service);
  using Acceptor = grpc::experimental::ExternalConnectionAcceptor;
  const std::shared_ptr<Acceptor> acceptor = builder.experimental().AddExternalConnectionAcceptor(
      grpc::ServerBuilder::experimental_type::ExternalConnectionType::FROM_FD, credentials);
  std::unique_ptr<grpc::Server> server = builder.BuildAndStart();
  if (server == nullptr) return InternalError("cannot start the gRPC server on {}", address);
  listener->Start([acceptor](int listener_fd, int connection_fd) {
    Acceptor::NewConnectionParameters parameters = {listener_fd, connection_fd};
    acceptor->HandleNewConnection(&parameters);
  });
  return ListeningServer{std::move(server), listener->port(), std::move(listener)};
}

std::string_view GetCallSecret(const grpc::ServerContext& context) {
  return GetBearerToken(context.client_metadata());
}

}  // namespace tessera::rpc
