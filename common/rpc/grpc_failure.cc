#include "common/rpc/grpc_failure.h"

#include <absl/strings/ascii.h>
#include <absl/strings/match.h>
#include <absl/synchronization/mutex.h>
#include <grpc/support/log.h>

#include <utility>

namespace tessera::rpc {
namespace {

// Stores `entry`, and returns the previous one.
std::string ExchangeLastLogEntry(std::string entry) {
  // Never destroyed, because gRPC's threads outlive main.
  static auto& guarded_entry = *new std::pair<absl::Mutex, std::string>;
  const absl::MutexLock lock(&guarded_entry.first);
  return std::exchange(guarded_entry.second, std::move(entry));
}

}  // namespace

void CaptureGrpcLog() {
  gpr_set_log_function([](gpr_log_func_args* entry) { ExchangeLastLogEntry(entry->message); });
}

GrpcFailure DiagnoseGrpcFailure(const std::string& status_message) {
  const std::string log_entry = ExchangeLastLogEntry("");
  GrpcFailure failure;
  failure.is_certificate_mismatch = absl::StrContains(log_entry, "certificate verify failed");

  if (absl::StrContains(status_message, "DNS resolution failed")) {
    failure.connect_error = "cannot resolve the host name";
  } else if (!absl::StartsWith(status_message, "failed to connect")) {
    failure.connect_error = status_message;
  } else if (absl::StrContains(status_message, "FD Shutdown") ||
             absl::StrContains(status_message, "handshaker shutdown")) {
    failure.connect_error = "the connection timed out";
  } else {
    // The root cause follows the last colon.
    failure.connect_error = status_message.substr(status_message.rfind(':') + 1);
    absl::StripAsciiWhitespace(&failure.connect_error);
  }
  return failure;
}

}  // namespace tessera::rpc
