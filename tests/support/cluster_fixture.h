// A test fixture that runs a real coordinator on loopback, and starts real workers and clients.
#pragma once

#include <gtest/gtest.h>

#include <memory>
#include <optional>
#include <string>
#include <utility>

#include "proto/credentials.pb.h"
#include "proto/job.pb.h"
#include "tests/support/process.h"
#include "tests/support/tcp_fault_proxy.h"

namespace tessera::test {

// Copies job 1 of a job store, so that 32 jobs can run, 10,000 are queued and 1,000 are paused.
inline constexpr const char* kAdd11000JobsSql =
    "WITH RECURSIVE ids(id) AS (SELECT 2 UNION ALL SELECT id + 1 FROM ids WHERE id < 11032) "
    "INSERT INTO jobs (id, scene, frames, priority, state, submission_unix_micros) "
    "SELECT id, 'scene.gml', 1000, 0, iif(id > 10032, 2, 1), id FROM ids;"
    "INSERT INTO inputs SELECT id, options, bundle FROM jobs, inputs WHERE id > 1 AND job = 1";

// Every query throws if the coordinator does not respond, so that a crash fails the test and is
// never mistaken for an empty result.
class ClusterFixture : public testing::Test {
 protected:
  explicit ClusterFixture(std::string listen_address = "127.0.0.1:0")
      : address_(std::move(listen_address)) {
    StartCoordinator();
  }

  // Prefixes the command of each process that the fixture starts from now on with `environment`:
  // NAME=VALUE assignments, optionally followed by a wrapper command such as prlimit.
  void SetEnvironment(Command environment) { environment_ = std::move(environment); }

  // Starts a coordinator, after killing the running one with SIGKILL. Restarts reuse the port.
  void StartCoordinator(const Command& options = {});
  // Starts a worker, by default with one thread, and returns once the coordinator lists it.
  std::unique_ptr<Process> StartWorker(const std::string& name, const Command& options = {});
  // Starts a client that renders scene.gml on the cluster into `output_directory`.
  std::unique_ptr<Process> StartRender(const std::string& output_directory,
                                       const Command& options = {});

  // Starts `tessera` with `arguments` and, unless they include --join, the cluster's join file.
  std::unique_ptr<Process> StartTessera(const Command& arguments) const;
  ProcessResult RunTessera(const Command& arguments) const {
    return StartTessera(arguments)->Wait();
  }
  // Adds a user, and writes the user's join file to `name`.json.
  void AddUser(const std::string& name) const;
  // Submits `scene_path`, and returns the job ID.
  std::string SubmitJob(const Command& options = {},
                        const std::string& scene_path = "scene.gml") const;

  // Returns nullopt if the coordinator does not list `job_id`.
  std::optional<proto::JobList::Job> FindJob(const std::string& job_id) const;
  // Throws if the coordinator does not list `job_id`.
  proto::JobList::Job GetJob(const std::string& job_id) const;
  // Returns false on timeout. The job need not exist yet.
  [[nodiscard]] bool WaitForJobState(const std::string& job_id, const std::string& state) const;
  // Returns nullopt if no worker called `name` is connected.
  std::optional<proto::WorkerList::Worker> FindWorker(const std::string& name) const;
  // Returns whether a worker called `name` is connected and has a batch in flight.
  bool IsWorkerBusy(const std::string& name) const;
  // Returns the body of /metrics.
  std::string FetchMetrics() const;
  // Returns the value of the metric tessera_`name`. Throws if there is no such metric.
  double GetMetric(const std::string& name) const;

  // Returns a line with the path and the SHA-256 digest of each file below `directory`.
  std::string ListFileDigests(const std::string& directory) const;
  // Renders scene.gml in local mode, and returns ListFileDigests() of the output.
  std::string RenderLocalDigests(const Command& options = {}) const;

  // Reads the join file `name` from the coordinator's state directory.
  proto::JoinFile ReadJoinFile(const std::string& name = "join.json") const;
  // Writes a copy of the join file `name` with the address of `proxy`, and returns its path.
  std::string WriteProxyJoinFile(const TcpFaultProxy& proxy, const std::string& name) const;
  std::string http_address() const;

  // The working directory of all processes.
  TempDirectory temp_directory_;
  std::unique_ptr<Process> coordinator_;

 private:
  Command environment_;
  std::string address_;
};

}  // namespace tessera::test
