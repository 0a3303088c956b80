// How a worker and a client report a coordinator that they cannot use.

#include <gmock/gmock.h>

#include <array>
#include <optional>
#include <string>

#include "common/rpc/credentials.h"
#include "common/rpc/join_file.h"
#include "common/rpc/json.h"
#include "common/rpc/startup_report.h"
#include "common/rpc/transport.h"
#include "proto/worker.grpc.pb.h"
#include "tests/support/process.h"
#include "tests/support/scenes.h"

namespace tessera::test {
namespace {

using testing::HasSubstr;

// Runs a server that has valid credentials, and answers every call with UNIMPLEMENTED.
class ConnectionErrors : public testing::Test {
 protected:
  void WriteJoinFile(const proto::Identity& identity, int port) const {
    const std::string address = fmt::format("127.0.0.1:{}", port);
    directory_.WriteFile("join.json",
                         rpc::ToJson(rpc::MakeJoinFile(identity, rpc::Role::kClient, address)));
  }

  // Returns the code in the startup report of a worker that must fail.
  absl::StatusCode GetStartupCode() const {
    const ProcessResult result = RunShell(directory_, "tessera-worker --join join.json --confirm");
    EXPECT_EQ(result.exit_code, 1);
    const std::optional<absl::Status> report = rpc::ParseStartupReport(result.out);
    EXPECT_TRUE(report.has_value()) << result.out << result.err;
    return report.value_or(absl::OkStatus()).code();
  }

  const TempDirectory directory_;
  const proto::Identity identity_ = rpc::GenerateIdentity();
  proto::Tiles::Service service_;
  const rpc::ListeningServer server_ =
      rpc::StartServer("127.0.0.1:0", identity_, std::array<grpc::Service*, 1>{&service_}).value();
};

TEST_F(ConnectionErrors, StartupReportIsUnavailableOnlyForNetworkFailure) {
  EXPECT_EQ(GetStartupCode(), absl::StatusCode::kNotFound);
  WriteJoinFile(identity_, 1);
  EXPECT_EQ(GetStartupCode(), absl::StatusCode::kUnavailable);
  WriteJoinFile(rpc::GenerateIdentity(), server_.port);
  EXPECT_EQ(GetStartupCode(), absl::StatusCode::kPermissionDenied);
}

TEST_F(ConnectionErrors, ReportsUnimplementedAsVersionMismatch) {
  WriteJoinFile(identity_, server_.port);
  directory_.WriteFile("a.gml", MakeSphereScene("a.ppm"));
  for (const std::string command :
       {"tessera wait 1", "tessera submit a.gml", "tessera render a.gml", "tessera-worker"}) {
    const ProcessResult result = RunShell(directory_, command + " --join join.json");
    EXPECT_EQ(result.exit_code, 1) << command;
    EXPECT_THAT(result.err, HasSubstr("the versions differ")) << command;
  }
}

}  // namespace
}  // namespace tessera::test
