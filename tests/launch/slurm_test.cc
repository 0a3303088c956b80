#include <absl/time/clock.h>
#include <gmock/gmock.h>

#include <algorithm>

#include "common/system/resources/cpu_count.h"
#include "tests/launch/network_namespace_fixture.h"

namespace tessera::test {
namespace {

using testing::HasSubstr;
using testing::SizeIs;

// Runs a real Slurm controller and three nodes with two CPUs each, all on this machine.
class Slurm : public NetworkNamespaceTest {
 protected:
  void SetUp() override {
    RequirePrograms({"sbatch", "/usr/sbin/munged", "/usr/sbin/slurmctld", "/usr/sbin/slurmd"});
    if (!CanRun()) return;
    temp_directory_.WriteFile("slurm/slurm.conf", R"(
      ClusterName=site
      SlurmctldHost=head
      SlurmUser=root
      StateSaveLocation=/run/slurm
      SlurmdSpoolDir=/run/slurm/%n
      SlurmdPidFile=/run/slurm/%n.pid
      SlurmdParameters=config_overrides
      ProctrackType=proctrack/linuxproc
      TaskPlugin=task/none
      MailProg=/bin/true
      SelectType=select/cons_tres
      SelectTypeParameters=CR_CPU
      SchedulerParameters=batch_sched_delay=0,sched_interval=1
      PreemptType=preempt/partition_prio
      PreemptMode=REQUEUE
      NodeName=node[1-3] NodeHostname=head NodeAddr=head Port=[17001-17003] CPUs=2
      PartitionName=usual Nodes=ALL Default=YES
      PartitionName=urgent Nodes=ALL PriorityTier=2
    )");
    RunExpectingSuccess("mount --bind slurm /etc/slurm; mkdir /run/munge /run/slurm");
    daemons_ = StartInPidNamespace(R"(
      /usr/sbin/mungekey --keyfile /run/munge/key
      /usr/sbin/munged --force --key-file /run/munge/key --log-file /run/munge/log \
        --seed-file /run/munge/seed
      for n in 1 2 3; do /usr/sbin/slurmd -D -N node$n & done
      /usr/sbin/slurmctld -D & wait)");
    ASSERT_TRUE(WaitUntil([&] {
      return RunShell(temp_directory_,
                      "test -S /run/munge/munge.socket.2 && sinfo -h -p usual -o '%D %t'")
                 .out == "3 idle\n";
    })) << daemons_->err();
  }

  // Returns the ID of the job array.
  std::string LaunchWorkers(const Command& options) const {
    const ProcessResult result =
        RunTessera(Command{"launch", "slurm", "--join", "state/join.json"} + options);
    EXPECT_EQ(result.exit_code, 0) << result.err;
    return result.out.substr(0, result.out.find('\n'));
  }
  bool WaitForWorkerCount(size_t count) const {
    return WaitUntil([&] { return ListWorkerNames().size() == count; });
  }
  bool WaitForEmptyQueue() const {
    return WaitUntil([&] { return RunExpectingSuccess("squeue --noheader").empty(); });
  }

  std::unique_ptr<Process> daemons_;
};

TEST_F(Slurm, JobSurvivesCanceledAndPreemptedWorkers) {
  const std::string array_id = LaunchWorkers({"--nodes", "3"});
  ASSERT_TRUE(WaitForWorkerCount(3)) << daemons_->err();
  EXPECT_EQ(RunExpectingSuccess("squeue --noheader --format=%C"), "2\n2\n2\n")
      << "each worker has a whole node";
  temp_directory_.WriteFile("secret", ReadJoinFile("worker.json").secret());
  EXPECT_EQ(RunExpectingSuccess("{ scontrol show job; ps -efww; } >listing; grep -rlFf secret "
                                "listing head state/worker.json"),
            "state/worker.json\n");

  ExpectJobCompletesAfterFault([&] { RunExpectingSuccess("scancel " + array_id + "_1"); });
  ASSERT_TRUE(WaitForWorkerCount(2));
  ExpectJobCompletesAfterFault(
      [&] { RunExpectingSuccess("srun --partition=urgent --nodes=2 --exclusive true"); });
  ASSERT_TRUE(WaitForWorkerCount(1));
  EXPECT_EQ(RunExpectingSuccess("squeue --noheader --states=pending --format=%A | wc -l"), "1\n")
      << "the preempted task is requeued";
  EXPECT_EQ(GetMetric("workers_lost_total"), 0) << "the workers shut down gracefully";

  const ProcessResult stop = RunTessera({"stop"});
  EXPECT_EQ(stop.exit_code, 0) << stop.err;
  EXPECT_TRUE(WaitForEmptyQueue());
  EXPECT_TRUE(WaitForWorkerCount(0));
}

TEST_F(Slurm, WorkersRespectAllocationAndExitWhenIdle) {
  // This job never produces a batch, but it stays in the running state.
  temp_directory_.WriteFile("endless.gml", "{ /self self self apply } /loop loop loop apply");
  const std::string job = SubmitJob({}, "endless.gml");
  LaunchWorkers(
      {"--nodes", "2", "--exit-when-idle", "1", "--", "--cpus-per-task=1", "-J", "my film"});
  ASSERT_TRUE(WaitForWorkerCount(2)) << daemons_->err();
  EXPECT_EQ(RunExpectingSuccess("squeue --noheader --format='%C %j'"), "1 my film\n1 my film\n");
  EXPECT_EQ(FindWorker(ListWorkerNames().at(0)).value().threads(), 1);
  absl::SleepFor(absl::Seconds(2));
  EXPECT_THAT(ListWorkerNames(), SizeIs(2));

  EXPECT_EQ(RunTessera({"cancel", job}).exit_code, 0);
  EXPECT_TRUE(WaitForEmptyQueue());
  EXPECT_EQ(RunExpectingSuccess("squeue --noheader --states=all --format=%T"),
            "COMPLETED\nCOMPLETED\n");

  LaunchWorkers({"--nodes", "5", "--", "-J", "another"});
  const ProcessResult stop = RunTessera({"stop"});
  EXPECT_EQ(stop.exit_code, 0) << stop.err;
  EXPECT_TRUE(WaitForEmptyQueue());

  const ProcessResult rejected = RunTessera(
      {"launch", "slurm", "--join", "state/join.json", "--nodes", "1", "--", "-p", "none"});
  EXPECT_EQ(rejected.exit_code, 1);
  EXPECT_THAT(rejected.err, HasSubstr("invalid partition"));
}

TEST_F(Slurm, IgnoresEnvironmentOfEnclosingJob) {
  RunExpectingSuccess(
      "export XDG_STATE_HOME=$PWD/head/state XDG_CACHE_HOME=$PWD/head/cache\n"
      "SLURM_CPUS_PER_TASK=1 tessera launch slurm --join state/join.json --nodes 1");
  ASSERT_TRUE(WaitForWorkerCount(1)) << daemons_->err();
  EXPECT_EQ(FindWorker(ListWorkerNames().at(0)).value().threads(),
            std::min(sys::CountUsableCores(), 2));

  const ProcessResult oversized =
      RunTessera({"launch", "slurm", "--join", "state/join.json", "--nodes", "1001"});
  EXPECT_EQ(oversized.exit_code, 1);
  EXPECT_THAT(oversized.err, HasSubstr("MaxArraySize of 1001 allows 1000"));
}

TEST_F(Slurm, BatchScriptRendersInOneAllocation) {
  RunExpectingSuccess("mkdir tmp");
  // Older versions of bash reject the options of `wait`.
  temp_directory_.WriteFile("old_bash", R"(wait() { [[ ${1:-} != -* ]] && builtin wait "$@"; })");
  const Command sbatch = {"BASH_ENV=" + temp_directory_ / "old_bash",
                          "TMPDIR=" + temp_directory_ / "tmp",
                          "sbatch",
                          "--nodes=3",
                          "--output=log",
                          GetSourceDirectory() / "deploy/render.sbatch"};
  EXPECT_EQ(RunCommand(temp_directory_,
                       sbatch + Command{"scene.gml", "--out-dir", "out"} + MakeLongJobOptions())
                .exit_code,
            0);
  EXPECT_TRUE(WaitForEmptyQueue());
  EXPECT_EQ(ListFileDigests("out"), RenderLocalDigests(MakeLongJobOptions()))
      << temp_directory_.ReadContents("log");

  EXPECT_EQ(RunCommand(temp_directory_, sbatch + Command{"missing.gml"}).exit_code, 0);
  EXPECT_TRUE(WaitForEmptyQueue());
  EXPECT_EQ(RunExpectingSuccess("squeue --noheader --states=all --sort=i --format=%T"),
            "COMPLETED\nFAILED\n");
  EXPECT_EQ(RunExpectingSuccess("ls -A tmp"), "") << "the secrets are deleted";
}

}  // namespace
}  // namespace tessera::test
