// The values that a renderer computes for each pixel.
#pragma once

#include <cstdint>

namespace tessera::image {

// Cryptomatte lists, for each layer, the names that cover most of a pixel.
enum class CryptomatteLayer : uint8_t { kObject, kMaterial };
inline constexpr int kCryptomatteLayerCount = 2;
inline constexpr int kCryptomatteRankCount = 6;

enum class Channel : uint8_t {
  // Averaged over the pixel's samples.
  kRed,
  kGreen,
  kBlue,
  kAlpha,
  kNormalX,
  kNormalY,
  kNormalZ,
  kPositionX,
  kPositionY,
  kPositionZ,
  kU,
  kV,
  kAlbedoRed,
  kAlbedoGreen,
  kAlbedoBlue,
  kEmissionRed,
  kEmissionGreen,
  kEmissionBlue,
  kDirectRed,
  kDirectGreen,
  kDirectBlue,
  kIndirectRed,
  kIndirectGreen,
  kIndirectBlue,
  // Taken from the ray through the pixel's center.
  kDepth,
  kId,
  // The first of the channels that GetCryptomatteChannel returns.
  kCryptomatte,
};

inline constexpr int kAveragedChannelCount = static_cast<int>(Channel::kDepth);
inline constexpr int kChannelCount =
    static_cast<int>(Channel::kCryptomatte) + 2 * kCryptomatteLayerCount * kCryptomatteRankCount;

constexpr Channel OffsetChannel(Channel channel, int offset) {
  return static_cast<Channel>(static_cast<int>(channel) + offset);
}

// Returns the channel of the ID at `rank` of `layer`. The next channel is its coverage.
constexpr Channel GetCryptomatteChannel(int layer, int rank) {
  return OffsetChannel(Channel::kCryptomatte, 2 * (layer * kCryptomatteRankCount + rank));
}

}  // namespace tessera::image
