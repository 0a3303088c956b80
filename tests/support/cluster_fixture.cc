#include "tests/support/cluster_fixture.h"

#include <fmt/format.h>

#include <algorithm>
#include <filesystem>
#include <stdexcept>

#include "common/base/sha256.h"
#include "common/rpc/address.h"
#include "common/rpc/join_file.h"
#include "common/rpc/json.h"
#include "coordinator/client/coordinator_client.h"

namespace tessera::test {

void ClusterFixture::StartCoordinator(const Command& options) {
  coordinator_.reset();
  coordinator_ = std::make_unique<Process>(
      temp_directory_, environment_ +
                           Command{"tessera", "serve", "--listen", address_, "--http",
                                   "127.0.0.1:0", "--state", "state"} +
                           options);
  if (!coordinator_->WaitForStderr("serving at")) {
    throw std::runtime_error("the coordinator did not start: " + coordinator_->err());
  }
  address_ = rpc::MakeAddress(rpc::GetHost(address_), rpc::GetPort(ReadJoinFile().address()));
}

std::unique_ptr<Process> ClusterFixture::StartWorker(const std::string& name,
                                                     const Command& options) {
  Command command = environment_ + Command{"tessera-worker", "--name", name} + options;
  for (const Command& default_option :
       {Command{"--join", "state/worker.json"}, {"--threads", "1"}, {"--nice", "0"}}) {
    if (std::ranges::count(options, default_option[0]) == 0) command = command + default_option;
  }
  auto worker = std::make_unique<Process>(temp_directory_, command);
  EXPECT_TRUE(worker->WaitForStderr("joined") &&
              WaitUntil([&] { return FindWorker(name).has_value(); }))
      << worker->err();
  return worker;
}

std::unique_ptr<Process> ClusterFixture::StartRender(const std::string& output_directory,
                                                     const Command& options) {
  return StartTessera(Command{"render", "scene.gml", "--out-dir", output_directory} + options);
}

std::unique_ptr<Process> ClusterFixture::StartTessera(const Command& arguments) const {
  Command command = environment_ + Command{"tessera"} + arguments;
  if (std::ranges::count(arguments, "--join") == 0) {
    command = command + Command{"--join", "state/join.json"};
  }
  return std::make_unique<Process>(temp_directory_, command);
}

void ClusterFixture::AddUser(const std::string& name) const {
  const ProcessResult result = RunTessera({"user", "add", name});
  EXPECT_EQ(result.exit_code, 0) << result.err;
  temp_directory_.WriteFile(name + ".json", result.out);
}

std::string ClusterFixture::SubmitJob(const Command& options, const std::string& scene_path) const {
  const ProcessResult result = RunTessera(Command{"submit", scene_path} + options);
  EXPECT_EQ(result.exit_code, 0) << result.err;
  return result.out.substr(0, result.out.find('\n'));
}

std::optional<proto::JobList::Job> ClusterFixture::FindJob(const std::string& job_id) const {
  const proto::JobList list = client::ListJobs(ReadJoinFile()).value();
  for (const proto::JobList::Job& job : list.jobs()) {
    if (std::to_string(job.id()) == job_id) return job;
  }
  return std::nullopt;
}

proto::JobList::Job ClusterFixture::GetJob(const std::string& job_id) const {
  std::optional<proto::JobList::Job> job = FindJob(job_id);
  if (!job) throw std::runtime_error("the coordinator does not list job " + job_id);
  return *std::move(job);
}

bool ClusterFixture::WaitForJobState(const std::string& job_id, const std::string& state) const {
  return WaitUntil([&] {
    const std::optional<proto::JobList::Job> job = FindJob(job_id);
    return job && job->state() == state;
  });
}

std::optional<proto::WorkerList::Worker> ClusterFixture::FindWorker(const std::string& name) const {
  const proto::WorkerList list = client::ListWorkers(ReadJoinFile()).value();
  for (const proto::WorkerList::Worker& worker : list.workers()) {
    if (worker.name() == name && worker.connected()) return worker;
  }
  return std::nullopt;
}

bool ClusterFixture::IsWorkerBusy(const std::string& name) const {
  const std::optional<proto::WorkerList::Worker> worker = FindWorker(name);
  return worker && worker->batches_in_flight() > 0;
}

std::string ClusterFixture::FetchMetrics() const {
  const ProcessResult result =
      RunCommand(temp_directory_, {"curl", "-sSf", "--noproxy", "*", http_address() + "/metrics"});
  if (result.exit_code != 0) throw std::runtime_error("cannot fetch /metrics: " + result.err);
  return result.out;
}

double ClusterFixture::GetMetric(const std::string& name) const {
  const std::string metrics = FetchMetrics();
  const std::string key = "\ntessera_" + name + " ";
  const size_t offset = metrics.find(key);
  if (offset == std::string::npos) throw std::runtime_error("no metric tessera_" + name);
  return std::stod(metrics.substr(offset + key.size()));
}

std::string ClusterFixture::ListFileDigests(const std::string& directory) const {
  std::string listing;
  for (const std::string& name : temp_directory_.ListFiles(directory)) {
    listing += fmt::format(
        "{} {}\n", name,
        ComputeSha256(temp_directory_.ReadContents(fmt::format("{}/{}", directory, name))));
  }
  return listing;
}

std::string ClusterFixture::RenderLocalDigests(const Command& options) const {
  std::filesystem::remove_all(temp_directory_ / "local");
  const ProcessResult result = RunCommand(
      temp_directory_, Command{"tessera", "render", "scene.gml", "--out-dir", "local"} + options);
  EXPECT_EQ(result.exit_code, 0) << result.err;
  return ListFileDigests("local");
}

proto::JoinFile ClusterFixture::ReadJoinFile(const std::string& name) const {
  return rpc::LoadJoinFile(temp_directory_ / ("state/" + name), rpc::Role::kClient).value();
}

std::string ClusterFixture::WriteProxyJoinFile(const TcpFaultProxy& proxy,
                                               const std::string& name) const {
  proto::JoinFile join_file = ReadJoinFile(name);
  join_file.set_address(proxy.address());
  std::string path = "proxied-" + name;
  temp_directory_.WriteFile(path, rpc::ToJson(join_file));
  return path;
}

std::string ClusterFixture::http_address() const {
  const std::string log = coordinator_->err();
  const size_t start = log.find("127.0.0.1", log.find("http://"));
  return log.substr(start, log.find('/', start) - start);
}

}  // namespace tessera::test
