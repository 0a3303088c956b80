#include "coordinator/service/coordinator_server.h"

#include <array>
#include <chrono>
#include <optional>
#include <string_view>
#include <utility>

#include "common/rpc/transport.h"
#include "coordinator/service/asset_service.h"
#include "coordinator/service/job_service.h"
#include "coordinator/service/worker_service.h"

namespace tessera::service {
namespace {

class GrpcCoordinatorServer : public CoordinatorServer {
 public:
  absl::Status Listen(const std::string& address, const proto::Identity& identity,
                      const std::filesystem::path& state_directory,
                      const execution::CoordinatorLimits& limits) {
    ASSIGN_OR_RETURN(store_, store::JobStore::Open(state_directory));
    ASSIGN_OR_RETURN(users_, store::UserRegistry::Open(*store_, identity.client_secret()));
    if (!state_directory.empty()) RETURN_IF_ERROR(dispatcher_.LoadDrainedWorkers(state_directory));
    ASSIGN_OR_RETURN(job_manager_,
                     execution::JobManager::Open(*store_, *users_, dispatcher_, limits));
    const auto get_user_id = [this](grpc::ServerContext& context) -> absl::StatusOr<job::UserId> {
      ASSIGN_OR_RETURN(const job::User user, GetCaller(context, *users_));
      return user.id;
    };
    const std::array<grpc::Service*, 3> services = {
        &asset_service_.emplace(
            store_->assets(), get_user_id,
            std::bind_front(&execution::JobManager::CheckQuota, job_manager_.get())),
        &job_service_.emplace(*job_manager_, *users_, dispatcher_),
        &worker_service_.emplace(*job_manager_, dispatcher_, identity.worker_secret())};
    ASSIGN_OR_RETURN(server_,
                     rpc::StartServer(address, identity, services, [this](std::string_view secret) {
                       return users_->Authenticate(secret).has_value();
                     }));
    return absl::OkStatus();
  }

  ~GrpcCoordinatorServer() override {
    server_.listener = nullptr;
    if (server_.server != nullptr) server_.server->Shutdown(std::chrono::system_clock::now());
  }

  void SetAdvertisedAddress(std::string address) override {
    job_service_->SetAdvertisedAddress(std::move(address));
  }
  void SetDashboardUrlProvider(DashboardUrlProvider provider) override {
    job_service_->SetDashboardUrlProvider(std::move(provider));
  }

  int port() const override { return server_.port; }
  dispatch::Dispatcher& dispatcher() override { return dispatcher_; }
  execution::JobManager& job_manager() override { return *job_manager_; }

 private:
  dispatch::Dispatcher dispatcher_;
  std::unique_ptr<store::JobStore> store_;
  std::unique_ptr<store::UserRegistry> users_;
  std::unique_ptr<execution::JobManager> job_manager_;
  std::optional<AssetService> asset_service_;
  std::optional<JobService> job_service_;
  std::optional<WorkerService> worker_service_;
  rpc::ListeningServer server_;
};

}  // namespace

absl::StatusOr<std::unique_ptr<CoordinatorServer>> CoordinatorServer::Start(
    const std::string& address, const proto::Identity& identity,
    const std::filesystem::path& state_directory, const execution::CoordinatorLimits& limits) {
  auto coordinator = std::make_unique<GrpcCoordinatorServer>();
  RETURN_IF_ERROR(coordinator->Listen(address, identity, state_directory, limits));
  return coordinator;
}

}  // namespace tessera::service
