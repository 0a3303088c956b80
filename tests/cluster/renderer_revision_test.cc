// Peers of the same version and another renderer revision. Tessera 0.1.0 sends its version alone,
// and accepts only an equal string.

#include <gmock/gmock.h>

#include <array>
#include <string>

#include "common/base/renderer_revision.h"
#include "common/base/version.h"
#include "common/rpc/credentials.h"
#include "common/rpc/join_file.h"
#include "common/rpc/json.h"
#include "common/rpc/transport.h"
#include "proto/job.grpc.pb.h"
#include "proto/worker.grpc.pb.h"
#include "tests/cluster/stored_jobs.h"
#include "tests/support/scenes.h"

namespace tessera::test {
namespace {

using testing::HasSubstr;
using RendererRevision = StoredJobs;

std::string FormatRevision(uint32_t revision) {
  return fmt::format("(renderer revision {})", revision);
}

// Implements the handshake of Tessera 0.1.0.
class MockReleasedCoordinator : public proto::Tiles::Service {
 public:
  grpc::Status Work(
      grpc::ServerContext* /*context*/,
      grpc::ServerReaderWriter<proto::CoordinatorMessage, proto::WorkerMessage>* stream) override {
    proto::WorkerMessage worker_message;
    stream->Read(&worker_message);
    return {grpc::FAILED_PRECONDITION, worker_message.hello().version() == GetVersion()
                                           ? "accepted"
                                           : worker_message.hello().version()};
  }
  grpc::Status Invite(grpc::ServerContext* /*context*/, const proto::EmptyPayload* /*request*/,
                      proto::WorkerCredentials* credentials) override {
    credentials->set_version(GetVersion());
    return grpc::Status::OK;
  }
};

TEST_F(RendererRevision, CoordinatorRejectsWorkerOfAnotherRevision) {
  const auto stub = proto::Tiles::NewStub(rpc::CreateChannel(ReadJoinFile("worker.json")));
  for (const std::string& version :
       {GetVersion(), GetVersion() + " " + FormatRevision(kRendererRevision + 1)}) {
    grpc::ClientContext context;
    const auto stream = stub->Work(&context);
    proto::WorkerMessage worker_message;
    worker_message.mutable_hello()->set_version(version);
    worker_message.mutable_hello()->set_thread_count(1);
    stream->WriteLast(worker_message, {});
    proto::CoordinatorMessage coordinator_message;
    ASSERT_FALSE(stream->Read(&coordinator_message));
    const grpc::Status status = stream->Finish();
    EXPECT_EQ(status.error_code(), grpc::FAILED_PRECONDITION);
    EXPECT_THAT(status.error_message(), HasSubstr(FormatRevision(kRendererRevision) +
                                                  ", but this worker is version " + version));
  }
}

TEST_F(RendererRevision, WorkerLauncherAndWaitExitWithReleasedCoordinator) {
  MockReleasedCoordinator service;
  const proto::Identity identity = rpc::GenerateIdentity();
  const std::array<grpc::Service*, 1> services = {&service};
  const rpc::ListeningServer listener = rpc::StartServer("127.0.0.1:0", identity, services).value();
  temp_directory_.WriteFile(
      "mock.json", rpc::ToJson(rpc::MakeJoinFile(identity, rpc::Role::kClient,
                                                 fmt::format("127.0.0.1:{}", listener.port))));
  temp_directory_.WriteFile("hosts.txt", "127.0.0.1:1\n");
  for (const Command& command : {Command{"tessera-worker"},
                                 {"tessera", "launch", "ssh", "hosts.txt"},
                                 {"tessera", "wait", "1"}}) {
    const ProcessResult result =
        RunCommand(temp_directory_, command + Command{"--join", "mock.json"});
    EXPECT_EQ(result.exit_code, 1);
    EXPECT_THAT(result.err, HasSubstr(FormatRevision(kRendererRevision)));
  }
}

TEST_F(RendererRevision, CoordinatorIgnoresFramesDoneByClientOfAnotherRevision) {
  temp_directory_.WriteFile("scene.gml", MakeMovingSphereScene());
  const auto worker = StartWorker("worker");
  ASSERT_TRUE(WaitForJobState(SubmitJob({"--frames", "1-3"}), "done"));
  const auto stub = proto::Jobs::NewStub(rpc::CreateChannel(ReadJoinFile()));
  const auto count_images = [&](uint32_t client_revision) {
    proto::Subscription subscription;
    subscription.set_submitted_job_id(1);
    subscription.add_skipped_frames()->set_end_index(2);
    subscription.set_renderer_revision(client_revision);
    proto::ClientMessage message;
    message.set_chunk(subscription.SerializeAsString());
    message.set_last_chunk(true);
    grpc::ClientContext context;
    const auto stream = stub->Watch(&context);
    stream->Write(message);
    int image_count = 0;
    for (proto::JobEvent event; stream->Read(&event);) image_count += event.has_image_end() ? 1 : 0;
    EXPECT_TRUE(stream->Finish().ok());
    return image_count;
  };
  EXPECT_EQ(count_images(kRendererRevision), 1);
  EXPECT_EQ(count_images(0), 3);
}

}  // namespace
}  // namespace tessera::test
