// An isolated network, with a coordinator on the host `head` at 10.77.0.1.
//
// The test process enters new namespaces with a private /run, passwd file and hosts file, so its
// servers are unreachable from the real machine and cannot modify it.
#pragma once

#include <functional>
#include <memory>
#include <string>
#include <vector>

#include "tests/support/cluster_fixture.h"

namespace tessera::test {

// The user ID of the non-root account on the test hosts.
inline constexpr int kUnprivilegedUid = 47420;

// The first base class of the fixture, so that it is constructed before the coordinator starts.
struct NamespaceIsolation {
  NamespaceIsolation();
  bool is_isolated = false;
};

class NetworkNamespaceTest : private NamespaceIsolation, public ClusterFixture {
 protected:
  NetworkNamespaceTest();

  // Skips the test unless it runs as root and `programs` are installed; in CI, fails it instead.
  // Call it in SetUp.
  void RequirePrograms(const Command& programs);
  static bool CanRun() { return !IsSkipped() && !HasFatalFailure(); }

  // Runs the shell `script`, expects exit status 0, and returns its standard output.
  std::string RunExpectingSuccess(const std::string& script) const;
  // Starts `script` in a new PID namespace, so that killing the process kills all its descendants.
  std::unique_ptr<Process> StartInPidNamespace(const std::string& script,
                                               const Command& wrapper = {}) const;

  // Submits scene.gml, calls `inject_fault` while the job is running, and compares its images with
  // a local render.
  void ExpectJobCompletesAfterFault(const std::function<void()>& inject_fault);
  std::vector<std::string> ListWorkerNames() const;
};

// The job takes about 4 s on one core.
inline Command MakeLongJobOptions() { return {"--frames", "1-60", "--samples", "128"}; }

}  // namespace tessera::test
