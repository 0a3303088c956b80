#include "tests/support/process.h"

#include <absl/time/clock.h>
#include <fcntl.h>
#include <gtest/gtest.h>
#include <sys/prctl.h>
#include <sys/wait.h>
#include <unistd.h>

#include <csignal>
#include <cstdlib>

#include "common/base/status.h"
#include "common/base/stopwatch.h"

namespace tessera::test {

Process::Process(const TempDirectory& working_directory, const Command& command) {
  const std::string search_path = std::getenv("PATH");  // NOLINT(concurrency-mt-unsafe)
  Command arguments = {"env",
                       "-u",
                       "TESSERA_JOIN",
                       "XDG_STATE_HOME=" + log_directory_ / "state",
                       "XDG_CACHE_HOME=" + log_directory_ / "cache",
                       "PATH=" PROGRAM_DIRECTORY ":" + search_path};
  arguments.insert(arguments.end(), command.begin(), command.end());
  std::vector<char*> argv(arguments.size() + 1);
  for (size_t i = 0; i < arguments.size(); ++i) argv[i] = arguments[i].data();
  const std::string stdout_path = log_directory_ / "out";
  const std::string stderr_path = log_directory_ / "err";

  pid_ = fork();
  TESSERA_CHECK(pid_ >= 0);
  if (pid_ > 0) return;
  prctl(PR_SET_PDEATHSIG, SIGKILL);
  std::signal(SIGINT, SIG_DFL);  // A shell ignores SIGINT in its background jobs.
  dup2(open("/dev/null", O_RDONLY), STDIN_FILENO);
  dup2(creat(stdout_path.c_str(), 0600), STDOUT_FILENO);
  dup2(creat(stderr_path.c_str(), 0600), STDERR_FILENO);
  if (chdir(working_directory.path().c_str()) == 0) execvp(argv[0], argv.data());
  _exit(127);
}

Process::~Process() {
  SendSignal(SIGKILL);
  Reap(0);
  // A test that expects a failure, or that kills the process, would miss a sanitizer report.
  for (const std::string& output : {out(), err()}) {
    if (output.find("Sanitizer: ") != std::string::npos) ADD_FAILURE() << output;
  }
}

void Process::SendSignal(int signal) {
  if (IsRunning()) kill(pid_, signal);
}

bool Process::IsRunning() {
  Reap(WNOHANG);
  return !exit_code_;
}

bool Process::WaitForStderr(const std::string& text) const {
  return WaitUntil([&] { return err().find(text) != std::string::npos; });
}

ProcessResult Process::Wait() {
  Reap(0);
  return {exit_code_.value_or(-1), out(), err()};
}

void Process::Reap(int waitpid_options) {
  int status = 0;
  if (exit_code_ || waitpid(pid_, &status, waitpid_options) != pid_) return;
  exit_code_ = WIFEXITED(status) ? WEXITSTATUS(status) : 128 + WTERMSIG(status);
}

bool WaitUntil(const std::function<bool()>& condition) {
  const double timeout_seconds = testing::Test::HasFailure() ? 2 : 60;
  for (const Stopwatch stopwatch; stopwatch.elapsed_seconds() < timeout_seconds;
       absl::SleepFor(absl::Milliseconds(5))) {
    if (condition()) return true;
  }
  return false;
}

}  // namespace tessera::test
