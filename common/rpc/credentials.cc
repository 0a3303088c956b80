#include "common/rpc/credentials.h"

#include <fmt/format.h>
#include <openssl/pem.h>
#include <openssl/x509v3.h>

#include <memory>

#include "common/base/status.h"
#include "common/system/secure_random.h"

namespace tessera::rpc {
namespace {

template <typename T, auto kFree>
using OpenSslPointer = std::unique_ptr<T, decltype([](T* pointer) { kFree(pointer); })>;

// Returns the text that `write` writes to the BIO that it receives.
template <typename Write>
std::string ToPem(Write write) {
  const OpenSslPointer<BIO, BIO_free> buffer(BIO_new(BIO_s_mem()));
  TESSERA_CHECK(write(buffer.get()) == 1);
  char* text = nullptr;
  const auto size = static_cast<size_t>(BIO_get_mem_data(buffer.get(), &text));
  return {text, size};
}

std::string MakeSelfSignedCertificate(EVP_PKEY* key) {
  const OpenSslPointer<X509, X509_free> certificate(X509_new());
  X509* const x509 = certificate.get();
  X509_NAME* const name = X509_get_subject_name(x509);
  const OpenSslPointer<X509_EXTENSION, X509_EXTENSION_free> alternative_name(X509V3_EXT_conf_nid(
      nullptr, nullptr, NID_subject_alt_name, fmt::format("DNS:{}", kCertificateName).c_str()));
  TESSERA_CHECK(X509_set_version(x509, X509_VERSION_3) == 1 &&
                ASN1_INTEGER_set(X509_get_serialNumber(x509), 1) == 1 &&
                ASN1_TIME_set_string_X509(X509_getm_notBefore(x509), "19700101000000Z") == 1 &&
                ASN1_TIME_set_string_X509(X509_getm_notAfter(x509), "99991231235959Z") == 1 &&
                X509_NAME_add_entry_by_txt(name, "CN", MBSTRING_ASC,
                                           reinterpret_cast<const unsigned char*>(kCertificateName),
                                           -1, -1, 0) == 1 &&
                X509_set_issuer_name(x509, name) == 1 &&
                X509_add_ext(x509, alternative_name.get(), -1) == 1 &&
                X509_set_pubkey(x509, key) == 1 && X509_sign(x509, key, EVP_sha256()) > 0);
  return ToPem([&](BIO* out) { return PEM_write_bio_X509(out, x509); });
}

}  // namespace

std::string GenerateSecret() { return sys::GenerateRandomHex(32); }

proto::Identity GenerateIdentity() {
  const OpenSslPointer<EVP_PKEY, EVP_PKEY_free> key(
      EVP_PKEY_Q_keygen(nullptr, nullptr, "EC", "P-256"));
  TESSERA_CHECK(key != nullptr);
  proto::Identity identity;
  identity.set_format_version(kCredentialsFormatVersion);
  identity.set_certificate(MakeSelfSignedCertificate(key.get()));
  identity.set_private_key(ToPem([&](BIO* out) {
    return PEM_write_bio_PrivateKey(out, key.get(), nullptr, nullptr, 0, nullptr, nullptr);
  }));
  identity.set_client_secret(GenerateSecret());
  identity.set_worker_secret(GenerateSecret());
  return identity;
}

bool IsCertificate(const std::string& pem) {
  const OpenSslPointer<BIO, BIO_free> buffer(
      BIO_new_mem_buf(pem.data(), static_cast<int>(pem.size())));
  return OpenSslPointer<X509, X509_free>(
             PEM_read_bio_X509(buffer.get(), nullptr, nullptr, nullptr)) != nullptr;
}

}  // namespace tessera::rpc
