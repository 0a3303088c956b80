// A scene that uses every language extension.
#pragma once

#include <fmt/core.h>

#include <string>

namespace tessera::test {

// The contents of texture.ppm, which the scene reads.
inline constexpr const char* kTexturePpm = "P3 2 2 255  255 40 0  0 200 90  30 30 255  250 250 250";

inline std::string MakeExtendedScene(const std::string& output_name) {
  return fmt::format(R"(
    #include "std.ins"
    "texture.ppm" image /texture
    {{ /v /u /face texture u v texel matte apply }} plane
    white clear surface apply sphere /ball
    ball ball 0.8 uscale difference 0.9 1.5 glass -1.0 1.0 0.0 translate union
    ball white blue marble apply glossy carved apply paint 0.3 0.1 finish 1.2 1.0 0.5 translate union /scene
    0.3 grey apply
    [ 0.5 -1.0 0.6 point white light  white blue sky apply background
      1.0 2.5 -5.0 point 0.0 0.8 0.0 point 0.0 1.0 0.0 point camera ]
    scene 5 60.0 101 59 "{}" render
  )",
                     output_name);
}

}  // namespace tessera::test
