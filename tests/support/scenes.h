// GML scenes that several test suites share.
#pragma once

#include <fmt/core.h>

#include <string>

namespace tessera::test {

// Defines `scene` and `lights`. Covers each primitive, light type and CSG operation, coincident
// faces, reflections, and shaders that are constant, compiled and interpreted.
inline constexpr const char* kVariedSolids = R"(
  { /c { /v /u /face c 0.7 0.4 12.5 } } /makeGlossy
  { /v /u /face u 8.0 mulf floor v 8.0 mulf floor addi 2 modi 0 eqi
    { u 720.0 mulf sin 0.4 mulf 0.5 addf v face real 0.2 mulf point } { 0.9 0.9 0.9 point } if
    0.8 0.3 6.0 } /checker
  { /v /u /face v 0.5 lessf { 1 } { } if u v 0.5 point 1.0 0.1 3.0 } /interpreted
  { /self /i
    i 0 eqi { checker cone }
    { i 1 subi self self apply
      i real 0.02 mulf 0.5 0.7 point makeGlossy apply sphere 0.22 uscale
      2.0 0.22 0.0 translate i real 9.0 mulf rotatey union } if } /ring
  checker plane
  40 ring ring apply union
  checker cube 0.9 0.2 0.1 point makeGlossy apply sphere 0.4 uscale 0.5 1.0 0.2 translate difference
    interpreted cube 0.3 1.0 0.3 scale union -1.6 0.0 -0.8 translate union
  interpreted cylinder checker sphere 1.1 0.6 1.1 scale 0.0 0.5 0.0 translate intersect
    0.5 uscale 1.0 0.0 -0.9 translate union
  -30.0 rotatex 0.0 -0.2 4.0 translate /scene
  [ 0.5 -1.0 0.6 point 0.4 0.4 0.4 point light
    -2.0 3.0 1.0 point 0.5 0.4 0.3 point pointlight
    2.0 3.0 2.0 point 0.0 0.0 4.0 point 0.3 0.4 0.6 point 25.0 3.5 spotlight ] /lights
)";

// Renders kVariedSolids at 203x117 pixels, which no tile size or band height divides.
inline std::string MakeVariedScene(const std::string& output_name = "out.ppm") {
  return fmt::format("{} 0.2 0.2 0.2 point lights scene 4 60.0 203 117 \"{}\" render",
                     kVariedSolids, output_name);
}

// Renders 256x256 pixels with an interpreted shader that loops about 500 times. To act during a
// render, enlarge it with --size so that it cannot finish, or use HoldingWorker.
inline std::string MakeSlowScene(const std::string& output_name = "out.ppm") {
  return fmt::format(R"(
    {{ /self /n n 0 eqi {{ }} {{ 0 n 1 subi self self apply }} if }} /pushZeros
    1.0 1.0 1.0 point [ ]
    {{ /v /u /face [ u 20.0 mulf floor 7 modi 500 addi pushZeros pushZeros apply ] length real 600.0 divf
       v frac 0.5 point 1.0 0.0 1.0 }} plane -90.0 rotatex 0.0 0.0 2.0 translate
    0 90.0 256 256 "{}" render)",
                     output_name);
}

// Renders one pixel to long.ppm, with an interpreted shader that loops `iteration_count` times.
inline std::string MakeLongRunningScene(int iteration_count) {
  return fmt::format(R"(
    {{ /self /n n 0 eqi {{ }} {{ n 1 subi self self apply }} if }} /spin
    1.0 1.0 1.0 point [ ]
    {{ /v /u /face v 0.0 lessf {{ 1 }} {{ }} if u frac floor {} addi spin spin apply
       0.5 v frac 0.5 point 1.0 0.0 1.0 }} plane -90.0 rotatex 0.0 0.0 2.0 translate
    0 90.0 1 1 "long.ppm" render)",
                     iteration_count);
}

// Renders a sphere at 64x48 pixels. Its color and position depend on the frame.
inline std::string MakeMovingSphereScene(const std::string& output_name = "sphere.ppm") {
  return fmt::format(R"(
    1.0 1.0 1.0 point [ ] {{ /v /u /face frame real 0.37 mulf frac u v point 1.0 0.0 1.0 }} sphere
    time 360.0 mulf sin 0.0 1.0 translate 1 90.0 64 48 "{}" render
    )",
                     output_name);
}

inline constexpr const char* kWhiteShader = "{ /v /u /face 1.0 1.0 1.0 point 1.0 0.0 1.0 }";

// Returns one line of GML that renders a sphere with `shader` at 24x18 pixels.
inline std::string MakeSphereScene(const std::string& output_name,
                                   const std::string& shader = kWhiteShader) {
  return fmt::format(
      "1.0 1.0 1.0 point [ ] {} sphere 0.0 0.0 2.0 translate 1 90.0 24 18 \"{}\" render\n", shader,
      output_name);
}

}  // namespace tessera::test
