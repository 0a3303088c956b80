// A dispatcher and a job manager behind a gRPC server.
#pragma once

#include <filesystem>
#include <functional>
#include <memory>
#include <string>

#include "common/base/status.h"
#include "coordinator/execution/job_manager.h"
#include "proto/credentials.pb.h"

namespace tessera::service {

// Returns the address of the user's dashboard. Called on any thread.
using DashboardUrlProvider =
    std::function<std::string(const job::User&, const proto::DashboardRequest&)>;

class CoordinatorServer {
 public:
  // Listens on `address`, where port 0 selects a free port. If `state_directory` is empty, only
  // attached jobs can run.
  static absl::StatusOr<std::unique_ptr<CoordinatorServer>> Start(
      const std::string& address, const proto::Identity& identity,
      const std::filesystem::path& state_directory,
      const execution::CoordinatorLimits& limits = {});

  // Cancels all calls in progress.
  virtual ~CoordinatorServer() = default;

  // Sets the HOST:PORT for users' join files.
  virtual void SetAdvertisedAddress(std::string address) = 0;
  // Null means that there is no dashboard. No call of the previous provider outlasts this one.
  virtual void SetDashboardUrlProvider(DashboardUrlProvider provider) = 0;

  virtual int port() const = 0;
  virtual dispatch::Dispatcher& dispatcher() = 0;
  virtual execution::JobManager& job_manager() = 0;
};

}  // namespace tessera::service
