// Adds three hosts to the test network: 10.77.0.11, .12 and .13, which hosts.txt lists. Each has
// its own network namespace, PID namespace, sshd and home directory.
#pragma once

#include <map>
#include <memory>
#include <string>
#include <vector>

#include "tests/launch/network_namespace_fixture.h"

namespace tessera::test {

class SshdTest : public NetworkNamespaceTest {
 protected:
  void SetUp() override;

  static std::string GetHostAddress(int host) { return "10.77.0.1" + std::to_string(host); }
  // Kills all processes of `host`, and keeps its home directory.
  void StopHost(int host);
  void StartHost(int host, const Command& wrapper = {}, const std::string& sshd_options = "");
  std::string GetSshdLog(int host) const { return sshd_processes_.at(host)->err(); }
  void SetNetworkConnected(int host, bool is_connected) const;

  // Return the /proc directories of the non-root user's processes, or of its workers, on `host`.
  std::vector<std::string> ListUserProcesses(int host) const;
  std::vector<std::string> ListWorkerProcesses(int host) const;
  bool HasNoUserProcesses() const;
  // Returns the paths of the files, command lines and environments on any host that contain `text`.
  std::string FindTextOnHosts(const std::string& text) const;

  std::unique_ptr<Process> StartRenderOnHosts(const Command& options) const;

 private:
  std::map<int, std::unique_ptr<Process>> sshd_processes_;
};

}  // namespace tessera::test
