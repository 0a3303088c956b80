#include "coordinator/client/termination.h"

#include <cstdlib>
#include <thread>

#include "common/system/atomic_file.h"
#include "common/system/exit_code.h"
#include "common/system/signals.h"
#include "coordinator/client/progress_bar.h"

namespace tessera::client {

std::stop_source InstallSignalHandler() {
  sys::BlockTerminationSignals();
  std::stop_source stop_source;
  std::thread([stop_source] {
    const int signal_number = sys::WaitForTerminationSignal();
    sys::AtomicFile::RemoveAllUncommitted();
    stop_source.request_stop();
    sys::RaiseSignal(signal_number);
  }).detach();
  return stop_source;
}

void AbortProcess(const absl::Status& status, const std::stop_source& stop_source,
                  int exit_status) {
  sys::AtomicFile::RemoveAllUncommitted();
  ProgressBar::EraseBarAndPrint(sys::FormatErrorMessage("tessera", status));
  stop_source.request_stop();
  std::_Exit(exit_status);
}

}  // namespace tessera::client
