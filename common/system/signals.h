// Synchronous handling of the termination signals: SIGINT, SIGTERM and SIGHUP.
#pragma once

namespace tessera::sys {

// Blocks the signals, so that only WaitForTerminationSignal receives them. Call it before starting
// any thread.
void BlockTerminationSignals();
void UnblockTerminationSignals();
// Returns the number of the signal received.
int WaitForTerminationSignal();
// Terminates the process with the default action of `signal`.
void RaiseSignal(int signal);

}  // namespace tessera::sys
