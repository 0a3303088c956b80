#include "common/base/sha256.h"

// The EVP interface loads OpenSSL's configuration and providers, which takes longer than many
// scenes take to render.
#define OPENSSL_SUPPRESS_DEPRECATED
#include <fmt/format.h>
#include <openssl/sha.h>

#include <array>

namespace tessera {

std::string ComputeSha256(std::string_view bytes) {
  Sha256Hasher hasher;
  hasher.Update(bytes);
  return hasher.Finish();
}

Sha256Hasher::Sha256Hasher() : context_(std::make_shared<SHA256_CTX>()) {
  SHA256_Init(context_.get());
}

void Sha256Hasher::Update(std::string_view bytes) {
  SHA256_Update(context_.get(), bytes.data(), bytes.size());
}

std::string Sha256Hasher::Finish() {
  std::array<unsigned char, SHA256_DIGEST_LENGTH> digest;
  SHA256_Final(digest.data(), context_.get());
  return fmt::format("{:02x}", fmt::join(digest, ""));
}

}  // namespace tessera
