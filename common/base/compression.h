// Zstandard at its fastest standard level, for data that is sent over the network.
#pragma once

#include <optional>
#include <string>
#include <string_view>

namespace tessera {

std::string Compress(std::string_view bytes);

// Returns nullopt if `compressed` is corrupt, or decompresses to more than `max_bytes`.
std::optional<std::string> Decompress(std::string_view compressed, size_t max_bytes);

}  // namespace tessera
