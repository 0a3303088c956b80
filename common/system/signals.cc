#include "common/system/signals.h"

#include <csignal>
#include <initializer_list>

namespace tessera::sys {
namespace {

// Omits signals that are ignored, such as SIGHUP under nohup.
sigset_t GetTerminationSignals() {
  sigset_t signals;
  sigemptyset(&signals);
  for (const int signal : {SIGINT, SIGTERM, SIGHUP}) {
    struct sigaction action = {};
    sigaction(signal, nullptr, &action);
    if (action.sa_handler != SIG_IGN) sigaddset(&signals, signal);
  }
  return signals;
}

}  // namespace

void BlockTerminationSignals() {
  const sigset_t signals = GetTerminationSignals();
  pthread_sigmask(SIG_BLOCK, &signals, nullptr);
}

void UnblockTerminationSignals() {
  const sigset_t signals = GetTerminationSignals();
  pthread_sigmask(SIG_UNBLOCK, &signals, nullptr);
}

int WaitForTerminationSignal() {
  const sigset_t signals = GetTerminationSignals();
  int signal = 0;
  sigwait(&signals, &signal);
  return signal;
}

void RaiseSignal(int signal) {
  UnblockTerminationSignals();
  std::raise(signal);
}

}  // namespace tessera::sys
