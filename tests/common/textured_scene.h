// Scenes that show the color of one texture.
#pragma once

#include <fmt/core.h>

#include <string>

namespace tessera::test {

// One texel of level 128, which is 0.2158605 in linear light under sRGB.
inline constexpr const char* kGrayTexture = "P3 1 1 255  128 128 128";

// Returns an 8x8 `render` call that one cube face fills. The GML in `color` may use `u` and `v`.
inline std::string MakeFlatScene(const std::string& color, const std::string& output_name) {
  return fmt::format(
      " 1.0 1.0 1.0 point [ ] {{ /v /u /face {} 1.0 0.0 1.0 }} cube -0.5 -0.5 0.0 translate "
      "1 53.13010235415598 8 8 \"{}\" render\n",
      color, output_name);
}

inline std::string MakeTexturedScene(const std::string& texture_name,
                                     const std::string& output_name) {
  return MakeFlatScene(fmt::format("\"{}\" image u v texel", texture_name), output_name);
}

}  // namespace tessera::test
