#include "tests/worker/reference/random_scene.h"

#include <fmt/core.h>

#include <functional>

#include "tests/support/random.h"

namespace tessera::test {
namespace {

std::string MakeRandomReals(int count, double min, double max) {
  std::string text;
  for (int i = 0; i < count; ++i) text += fmt::format("{:.6f} ", GenerateReal(min, max));
  return text;
}

std::string MakeRandomSurface() {
  const std::string color = GenerateInt(0, 1) == 0 ? MakeRandomReals(3, 0.1, 1)
                                                   : "u clampf v clampf face real 0.15 mulf ";
  return fmt::format("{{ /v /u /face {}point {}{} {} }} ", color, MakeRandomReals(1, 0.3, 1),
                     ChooseString({"0.0", "0.4"}), ChooseString({"1.0", "7.0", "3.3"}));
}

std::string MakeRandomPrimitive() {
  std::string text = MakeRandomSurface() + ChooseString({"sphere", "sphere", "cube", "cube",
                                                         "cylinder", "cone", "plane"});
  // Too many unbounded half-spaces would hide the other primitives.
  if (text.ends_with("plane") && GenerateInt(0, 1) == 0) {
    text += " " + MakeRandomSurface() + "sphere intersect";
  }
  const std::string scale = GenerateInt(0, 1) == 0 ? " " + MakeRandomReals(1, 0.4, 1.4) + "uscale "
                                                   : " " + MakeRandomReals(3, 0.3, 1.6) + "scale ";
  return text + scale + MakeRandomRotation() + MakeRandomReals(3, -0.9, 0.9) + "translate ";
}

std::string MakeRandomTree(int primitive_count, const std::function<std::string()>& make_primitive,
                           const std::function<std::string()>& make_modifier) {
  if (primitive_count == 1) return make_primitive();
  // Chains are as common as balanced trees.
  const int left_count =
      GenerateInt(0, 1) == 0 ? primitive_count - 1 : GenerateInt(1, primitive_count - 1);
  std::string text = MakeRandomTree(left_count, make_primitive, make_modifier);
  text += MakeRandomTree(primitive_count - left_count, make_primitive, make_modifier);
  text += ChooseString({"union ", "union ", "union ", "difference ", "difference ", "intersect "});
  return GenerateInt(0, 4) == 0 ? text + make_modifier() : text;
}

}  // namespace

std::string MakeRandomRotation() {
  return fmt::format("{}rotatex {}rotatey {}rotatez ", MakeRandomReals(1, 0, 360),
                     MakeRandomReals(1, 0, 360), MakeRandomReals(1, 0, 360));
}

std::string MakeRandomSolid(int primitive_count) {
  return MakeRandomTree(primitive_count, MakeRandomPrimitive, [] {
    return MakeRandomRotation() + MakeRandomReals(1, 0.7, 1.2) + "-0.9 1.1 scale ";
  });
}

std::string MakeRandomSolidWithMaterials(int primitive_count) {
  const auto make_modifier = [] {
    switch (GenerateInt(0, 5)) {
      case 0:
        return MakeRandomReals(2, 0, 0.8) + "finish ";
      case 1:
        return fmt::format(
            "{{ /p p noise 0.4 mulf 0.6 addf p getx clampf {}point 0.6 0.1 5.0 }} paint ",
            MakeRandomReals(1, 0.3, 1));
      case 2:
        return MakeRandomRotation();
      default:
        return MakeRandomReals(1, 0.3, 0.9) + MakeRandomReals(1, 0.8, 1.8) + "glass ";
    }
  };
  const auto make_primitive = [&] {
    return MakeRandomPrimitive() + (GenerateInt(0, 2) == 0 ? make_modifier() : "");
  };
  return MakeRandomTree(primitive_count, make_primitive, make_modifier) + make_modifier();
}

std::string MakeRandomInstancedSolid() {
  const auto make_instance = [] {
    return "shared " +
           ChooseString({"", "", "", "0.7 0.2 finish ",
                         "{ /p p getx clampf p gety clampf 0.5 point 0.8 0.2 4.0 } paint "}) +
           MakeRandomReals(3, 0.5, 1) + "scale " + MakeRandomRotation() +
           MakeRandomReals(3, -0.6, 0.6) + "translate ";
  };
  std::string text = MakeRandomSolid(GenerateInt(1, 3));
  for (int level = GenerateInt(1, 2); level > 0; --level) {
    text += "/shared " + MakeRandomTree(GenerateInt(2, 3), make_instance, MakeRandomRotation);
  }
  return text + ChooseString({"", "", "0.8 1.3 glass "});
}

std::string MakeRandomInstancedGlass() {
  std::string text =
      MakeRandomSolidWithMaterials(GenerateInt(1, 2)) + MakeRandomSolid(1) + "0.8 1.3 glass union ";
  const auto make_instance = [] {
    return "shared " + MakeRandomReals(3, 0.4, 0.8) + "scale " + MakeRandomRotation() +
           MakeRandomReals(3, -1, 1) + "translate ";
  };
  for (int level = GenerateInt(1, 2); level > 0; --level)
    text += "/shared " + make_instance() + make_instance() + "union ";
  return text;
}

std::string MakeRandomCoplanarSolid(int primitive_count) {
  const auto make_grid_vector = [](int min, int max) {
    return fmt::format("{:.1f} {:.1f} {:.1f} ", 0.7 * GenerateInt(min, max),
                       0.7 * GenerateInt(min, max), 0.7 * GenerateInt(min, max));
  };
  const auto make_rotation = [] {
    return ChooseString({"0.0 ", "90.0 ", "180.0 "}) +
           ChooseString({"rotatex ", "rotatey ", "rotatez "});
  };
  // Cylinders are narrower than the grid: if one were tangent to a face, the gap between them would
  // be thinner than the tolerance.
  const auto make_primitive = [&] {
    return "{ /v /u /face 0.9 0.8 0.7 point 0.8 0.3 4.0 } " +
           ChooseString({"cube ", "cube ", "cube ", "cylinder 0.83 1.0 0.83 scale "}) +
           make_grid_vector(1, 2) + "scale " + make_rotation() + make_grid_vector(-1, 0) +
           "translate ";
  };
  return MakeRandomTree(primitive_count, make_primitive, make_rotation);
}

std::string WrapInScene(const std::string& solid) {
  // The sphere clips half-spaces, so that they cannot contain the camera.
  return fmt::format(
      "{} {} sphere 4.5 uscale intersect {} 0.0 0.0 5.0 translate /scene\n"
      "0.3 0.3 0.3 point [ {}0.8 point 0.4 0.4 0.4 point light\n"
      "  {}-1.0 point 0.5 0.4 0.3 point pointlight\n"
      "  {}0.0 point 0.0 0.0 5.0 point 0.3 0.4 0.5 point 20.0 {} spotlight ]\n"
      "scene 2 45.0 41 31 \"a.exr\" render",
      solid, MakeRandomSurface(), MakeRandomRotation(), MakeRandomReals(2, -1, 1),
      MakeRandomReals(2, -4, 4), MakeRandomReals(2, -3, 3), ChooseString({"2.0", "5.5"}));
}

std::string WrapInSceneWithBackground(const std::string& solid) {
  // The camera can be inside glass.
  return fmt::format(
      "{} {} sphere 3.0 uscale intersect /scene\n"
      "0.3 0.3 0.3 point [ {}point 0.4 0.4 0.4 point light  {}point 0.5 0.4 0.3 point pointlight\n"
      "  {{ /d d getx 0.3 mulf 0.5 addf d gety 0.3 mulf 0.5 addf d getz clampf point }} "
      "background\n"
      "  {}{}point {}point {}1.0 0.0 point camera ]\n"
      "scene 4 50.0 33 25 \"a.exr\" render",
      solid, MakeRandomSurface(), MakeRandomReals(3, -1, 1), MakeRandomReals(3, -4, 4),
      MakeRandomReals(2, -2, 2), MakeRandomReals(1, -4, -1.5), MakeRandomReals(3, -0.3, 0.3),
      MakeRandomReals(1, -1, 1));
}

}  // namespace tessera::test
