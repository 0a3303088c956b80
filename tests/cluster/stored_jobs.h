// A cluster fixture for tests that control jobs, and inspect or corrupt the state directory.
#pragma once

#include <gtest/gtest.h>

#include <cstdint>
#include <string>

#include "coordinator/client/coordinator_client.h"
#include "tests/support/cluster_fixture.h"

namespace tessera::test {

class StoredJobs : public ClusterFixture {
 protected:
  // Runs a `tessera` command that must exit with `expected_status`, and returns its standard error.
  std::string ExpectExitStatus(int expected_status, const Command& command) const {
    const ProcessResult result = RunTessera(command);
    EXPECT_EQ(result.exit_code, expected_status) << result.err;
    return result.err;
  }

  // Runs a shell script that must succeed.
  void RunScript(const std::string& script) const {
    const ProcessResult result = RunCommand(temp_directory_, {"bash", "-ec", script});
    EXPECT_EQ(result.exit_code, 0) << result.err;
  }

  // Runs SQL on jobs.sqlite, and returns the rows as text.
  std::string RunSql(const std::string& sql) const {
    const ProcessResult result = RunCommand(temp_directory_, {"sqlite3", "state/jobs.sqlite", sql});
    EXPECT_EQ(result.exit_code, 0) << result.err;
    return result.out;
  }

  double GetAgeSeconds(uint32_t job_id) const {
    return client::GetJobInfo(ReadJoinFile(), job_id).value().info.age_seconds();
  }
};

}  // namespace tessera::test
