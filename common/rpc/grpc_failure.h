// Determines why gRPC could not connect.
//
// gRPC 1.51 has no structured form of this: every failed connection is UNAVAILABLE, and a
// certificate mismatch appears only in the log. DiagnoseGrpcFailure is the only code that reads
// gRPC's text. If that text changes, errors become less specific, and a certificate mismatch is
// retried like an outage.
#pragma once

#include <string>

namespace tessera::rpc {

// Stops gRPC from logging to standard error, and keeps its latest entry for DiagnoseGrpcFailure.
void CaptureGrpcLog();

struct GrpcFailure {
  bool is_certificate_mismatch = false;
  std::string connect_error;
};

// Consumes the latest log entry. `status_message` is that of the failed call.
GrpcFailure DiagnoseGrpcFailure(const std::string& status_message);

}  // namespace tessera::rpc
