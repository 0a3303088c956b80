#include "common/image/cryptomatte.h"

#include <fmt/core.h>

#include <bit>
#include <cstring>
#include <nlohmann/json.hpp>

namespace tessera::image {
namespace {

// The 32-bit MurmurHash3 with seed 0, on a little-endian processor.
uint32_t ComputeMurmurHash3(std::string_view text) {
  uint32_t hash = 0;
  for (size_t offset = 0; offset < text.size(); offset += sizeof(uint32_t)) {
    const std::string_view bytes = text.substr(offset, sizeof(uint32_t));
    uint32_t word = 0;
    std::memcpy(&word, bytes.data(), bytes.size());
    hash ^= std::rotl(word * 0xCC9E2D51, 15) * 0x1B873593;
    if (bytes.size() == sizeof(word)) hash = std::rotl(hash, 13) * 5 + 0xE6546B64;
  }
  hash ^= static_cast<uint32_t>(text.size());
  hash = (hash ^ (hash >> 16)) * 0x85EBCA6B;
  hash = (hash ^ (hash >> 13)) * 0xC2B2AE35;
  return hash ^ (hash >> 16);
}

std::string FormatId(std::string_view name) {
  return fmt::format("{:08x}", ComputeCryptomatteId(name));
}

}  // namespace

uint32_t ComputeCryptomatteId(std::string_view name) {
  const uint32_t hash = ComputeMurmurHash3(name);
  const uint32_t exponent = (hash >> 23) & 0xFF;
  return exponent == 0 || exponent == 0xFF ? hash ^ (1U << 23) : hash;
}

std::vector<std::pair<std::string, std::string>> MakeCryptomatteAttributes(
    const CryptomatteNames& names) {
  std::vector<std::pair<std::string, std::string>> attributes;
  for (int layer = 0; layer < kCryptomatteLayerCount; ++layer) {
    nlohmann::json manifest = nlohmann::json::object();
    for (const std::string& name : names[layer]) manifest[name] = FormatId(name);
    const std::string_view layer_name = kCryptomatteLayerNames[layer];
    const std::string prefix = fmt::format("cryptomatte/{:.7}/", FormatId(layer_name));
    attributes.emplace_back(prefix + "name", layer_name);
    attributes.emplace_back(prefix + "hash", "MurmurHash3_32");
    attributes.emplace_back(prefix + "conversion", "uint32_to_float32");
    attributes.emplace_back(
        prefix + "manifest",
        manifest.dump(-1, ' ', /*ensure_ascii=*/true, nlohmann::json::error_handler_t::replace));
  }
  return attributes;
}

}  // namespace tessera::image
