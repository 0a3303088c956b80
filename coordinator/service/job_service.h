// Implements the clients' gRPC service, which proto/job.proto specifies.
#pragma once

#include <absl/functional/function_ref.h>
#include <absl/synchronization/mutex.h>

#include <string>

#include "coordinator/execution/job_manager.h"
#include "coordinator/service/coordinator_server.h"
#include "proto/job.grpc.pb.h"

namespace tessera::service {

// Returns the user whose secret the call has. Fails if that has been revoked since the call began.
absl::StatusOr<job::User> GetCaller(const grpc::ServerContext& context,
                                    const store::UserRegistry& users);

class JobService : public proto::Jobs::Service {
 public:
  JobService(execution::JobManager& job_manager, const store::UserRegistry& users,
             dispatch::Dispatcher& dispatcher)
      : job_manager_(job_manager), users_(users), dispatcher_(dispatcher) {}

  // See CoordinatorServer.
  void SetAdvertisedAddress(std::string address);
  void SetDashboardUrlProvider(DashboardUrlProvider provider);

  grpc::Status Watch(
      grpc::ServerContext* context,
      grpc::ServerReaderWriter<proto::JobEvent, proto::ClientMessage>* stream) override;
  grpc::Status Submit(grpc::ServerContext* context,
                      grpc::ServerReader<proto::ClientMessage>* stream,
                      proto::JobRef* response) override;
  grpc::Status GetJobInfo(grpc::ServerContext* context, const proto::JobRef* request,
                          proto::JobInfo* response) override;
  grpc::Status GetJobHistory(grpc::ServerContext* context, const proto::JobRef* request,
                             proto::JobHistory* response) override;
  grpc::Status Control(grpc::ServerContext* context, const proto::JobCommand* request,
                       proto::Empty* response) override;
  grpc::Status ListJobs(grpc::ServerContext* context, const proto::Empty* request,
                        proto::JobList* response) override;
  grpc::Status ListWorkers(grpc::ServerContext* context, const proto::Empty* request,
                           proto::WorkerList* response) override;
  grpc::Status DrainWorker(grpc::ServerContext* context, const proto::DrainRequest* request,
                           proto::Empty* response) override;
  grpc::Status ControlUser(grpc::ServerContext* context, const proto::UserCommand* request,
                           proto::UserSecret* response) override;
  grpc::Status ListUsers(grpc::ServerContext* context, const proto::Empty* request,
                         proto::UserList* response) override;
  grpc::Status GetDashboardUrl(grpc::ServerContext* context, const proto::DashboardRequest* request,
                               proto::DashboardUrl* response) override;

 private:
  // Calls `handle` with the caller's identity, and returns its status to the caller.
  grpc::Status HandleCall(const grpc::ServerContext* context,
                          absl::FunctionRef<absl::Status(const job::User&)> handle) const;

  execution::JobManager& job_manager_;
  const store::UserRegistry& users_;
  dispatch::Dispatcher& dispatcher_;
  absl::Mutex mutex_;
  std::string advertised_address_ ABSL_GUARDED_BY(mutex_);
  DashboardUrlProvider dashboard_url_provider_ ABSL_GUARDED_BY(mutex_);
};

}  // namespace tessera::service
