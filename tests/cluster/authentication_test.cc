#include <gmock/gmock.h>
#include <grpcpp/create_channel.h>
#include <grpcpp/generic/generic_stub.h>

#include <future>

#include "common/rpc/credentials.h"
#include "common/rpc/join_file.h"
#include "common/rpc/json.h"
#include "common/rpc/transport.h"
#include "coordinator/client/coordinator_client.h"
#include "tests/support/cluster_fixture.h"
#include "tests/support/scenes.h"

namespace tessera::test {
namespace {

using testing::AllOf;
using testing::HasSubstr;
using testing::IsEmpty;
using testing::Not;

class Authentication : public ClusterFixture {
 protected:
  Authentication() { temp_directory_.WriteFile("scene.gml", MakeSphereScene("a.ppm")); }

  // Expects `command` to fail with `reason` when it uses `join_file`.
  void ExpectCommandRejected(const std::string& command, const proto::JoinFile& join_file,
                             const std::string& reason) const {
    SCOPED_TRACE(command);
    temp_directory_.WriteFile("tested.json", rpc::ToJson(join_file));
    const ProcessResult result = RunShell(temp_directory_, command + " --join tested.json");
    EXPECT_EQ(result.exit_code, 1);
    EXPECT_THAT(result.err, HasSubstr(reason));
    EXPECT_EQ(result.out, "");
  }

  // An authorized worker is connected meanwhile, so an accepted job would produce an image.
  void ExpectClientsRejected(const proto::JoinFile& join_file, const std::string& reason) {
    const auto worker = StartWorker("trusted");
    for (const char* command :
         {"tessera render scene.gml --out-dir out", "tessera workers --json",
          "tessera submit scene.gml", "tessera wait 1", "tessera jobs", "tessera cancel 1"}) {
      ExpectCommandRejected(command, join_file, reason);
    }
    EXPECT_THAT(temp_directory_.ListFiles("out"), IsEmpty());
    EXPECT_FALSE(FindJob("1"));
  }

  void ExpectClientsAndWorkerRejected(const proto::JoinFile& join_file, const std::string& reason) {
    ExpectClientsRejected(join_file, reason);
    ExpectCommandRejected("tessera-worker --name intruder", join_file, reason);
    // The log names each worker that joins.
    EXPECT_THAT(coordinator_->err(), AllOf(HasSubstr("trusted"), Not(HasSubstr("intruder"))));
  }

  static grpc::StatusCode CallHealthCheck(const std::shared_ptr<grpc::Channel>& channel) {
    grpc::ClientContext context;
    const grpc::Slice empty_slice;
    const grpc::ByteBuffer request(&empty_slice, 1);
    grpc::ByteBuffer response;
    std::promise<grpc::StatusCode> code;
    grpc::GenericStub(channel).UnaryCall(
        &context, "/grpc.health.v1.Health/Check", {}, &request, &response,
        [&](const grpc::Status& status) { code.set_value(status.error_code()); });
    return code.get_future().get();
  }
};

TEST_F(Authentication, RejectsInvalidSecret) {
  proto::JoinFile join_file = ReadJoinFile();
  join_file.mutable_secret()->back() = 'x';
  ExpectClientsAndWorkerRejected(join_file, "the secret in the join file is wrong");
}

TEST_F(Authentication, RejectsMismatchedCertificate) {
  proto::JoinFile join_file = ReadJoinFile();
  join_file.set_certificate(rpc::GenerateIdentity().certificate());
  ExpectClientsAndWorkerRejected(join_file, "does not have the certificate in the join file");
}

TEST_F(Authentication, ReportsCorruptCertificate) {
  proto::JoinFile join_file = ReadJoinFile();
  join_file.mutable_certificate()->resize(100);
  ExpectClientsAndWorkerRejected(join_file, "the certificate in tested.json is damaged");
}

TEST_F(Authentication, RejectsClientCallsWithWorkerSecret) {
  ExpectClientsRejected(ReadJoinFile("worker.json"), "authorizes only workers");
}

TEST_F(Authentication, NewSecretsRevokeOldJoinFiles) {
  const proto::JoinFile old_join_file = ReadJoinFile();
  StartCoordinator();
  EXPECT_TRUE(client::ListWorkers(old_join_file).ok());
  StartCoordinator({"--new-secrets"});
  ExpectClientsAndWorkerRejected(old_join_file, "certificate");
}

TEST_F(Authentication, HealthCheckRequiresTlsAndSecret) {
  EXPECT_EQ(CallHealthCheck(rpc::CreateChannel(ReadJoinFile("worker.json"))), grpc::OK);
  proto::JoinFile invalid_join_file = ReadJoinFile();
  invalid_join_file.set_secret("guess");
  EXPECT_EQ(CallHealthCheck(rpc::CreateChannel(invalid_join_file)), grpc::UNAUTHENTICATED);

  grpc::ChannelArguments arguments;
  arguments.SetInt(GRPC_ARG_ENABLE_HTTP_PROXY, 0);
  EXPECT_EQ(CallHealthCheck(grpc::CreateCustomChannel(
                invalid_join_file.address(), grpc::InsecureChannelCredentials(), arguments)),
            grpc::UNAVAILABLE);
  arguments.SetSslTargetNameOverride(rpc::kCertificateName);
  EXPECT_EQ(CallHealthCheck(grpc::CreateCustomChannel(
                invalid_join_file.address(),
                grpc::SslCredentials({invalid_join_file.certificate()}), arguments)),
            grpc::UNAUTHENTICATED);
}

TEST_F(Authentication, RestrictsSecretFilesToOwner) {
  using std::filesystem::perms;
  for (const char* name :
       {"state/identity.json", "state/join.json", "state/worker.json", "state/jobs.sqlite"}) {
    EXPECT_EQ(std::filesystem::status(temp_directory_ / name).permissions(),
              perms::owner_read | perms::owner_write);
  }
  EXPECT_THAT(temp_directory_.ReadContents("state/worker.json"),
              Not(HasSubstr(ReadJoinFile().secret())));
}

TEST_F(Authentication, ReadsSourceFilesOnlyFromBundle) {
  proto::Subscription subscription;
  proto::Job& job = *subscription.mutable_attached_job();
  job.mutable_bundle()->set_main_file(temp_directory_ / "scene.gml");
  const auto get_error_message = [&] {
    std::string message;
    EXPECT_TRUE(client::WatchJob(ReadJoinFile(), subscription, [&](const proto::JobEvent& event) {
                  message = event.result().error_message();
                  return event.has_image_begin() ? job::EventAction::kStop
                                                 : job::EventAction::kContinue;
                }).ok());
    return message;
  };
  EXPECT_THAT(get_error_message(), HasSubstr("was not sent with the job"));

  proto::SourceBundle::File& file = *job.mutable_bundle()->add_files();
  file.set_name(temp_directory_ / "main.gml");
  file.set_contents("#include \"scene.gml\"");
  job.mutable_bundle()->set_main_file(file.name());
  EXPECT_THAT(get_error_message(), HasSubstr("\"scene.gml\" was not sent with the job"));
}

}  // namespace
}  // namespace tessera::test
