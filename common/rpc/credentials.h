// Generates a coordinator's self-signed certificate and its secrets. Peers pin the certificate, so
// there is no certificate authority, and validation depends on neither host names nor clocks.
#pragma once

#include <cstdint>
#include <string>

#include "proto/credentials.pb.h"

namespace tessera::rpc {

// The format_version of proto::JoinFile and proto::Identity.
inline constexpr uint32_t kCredentialsFormatVersion = 1;

// The subject name of every coordinator's certificate, independent of its address.
inline constexpr const char* kCertificateName = "tessera-coordinator";

std::string GenerateSecret();
proto::Identity GenerateIdentity();

// Returns whether `pem` can be parsed as an X.509 certificate.
bool IsCertificate(const std::string& pem);

}  // namespace tessera::rpc
