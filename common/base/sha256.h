// SHA-256, for the digests that identify scenes, textures and output images.
#pragma once

#include <memory>
#include <string>
#include <string_view>

struct SHA256state_st;  // NOLINT(readability-identifier-naming): OpenSSL's

namespace tessera {

// Returns the digest of `bytes` in lowercase hexadecimal.
std::string ComputeSha256(std::string_view bytes);

// The incremental form of ComputeSha256.
class Sha256Hasher {
 public:
  Sha256Hasher();

  void Update(std::string_view bytes);
  std::string Finish();

 private:
  std::shared_ptr<SHA256state_st> context_;
};

}  // namespace tessera
