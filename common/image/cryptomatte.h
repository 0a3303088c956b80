// The IDs and metadata of Cryptomatte, version 1.2 (Friedman and Jones 2015).
#pragma once

#include <array>
#include <cstdint>
#include <set>
#include <string>
#include <string_view>
#include <utility>
#include <vector>

#include "common/image/channel.h"

namespace tessera::image {

// Indexed by CryptomatteLayer.
inline constexpr std::array<std::string_view, kCryptomatteLayerCount> kCryptomatteLayerNames = {
    "CryptoObject", "CryptoMaterial"};
using CryptomatteNames = std::array<std::set<std::string>, kCryptomatteLayerCount>;

// Returns the name that stands for an object or a material whose own name is `name`, which may be
// empty.
inline std::string_view GetCryptomatteName(std::string_view name) {
  return name.empty() ? "default" : name;
}

// Returns the bits of the ID of `name`, which are those of a normal float.
uint32_t ComputeCryptomatteId(std::string_view name);

// Returns the names and values of the EXR string attributes that describe the layers.
std::vector<std::pair<std::string, std::string>> MakeCryptomatteAttributes(
    const CryptomatteNames& names);

}  // namespace tessera::image
