// Generates random GML source. Call these functions only inside a RapidCheck property.
#pragma once

#include <string>

namespace tessera::test {

// Returns code that rotates a solid about each of the three axes.
std::string MakeRandomRotation();

// Returns a CSG tree of `primitive_count` primitives, within a few units of the origin.
std::string MakeRandomSolid(int primitive_count);

// As MakeRandomSolid, with `glass`, `paint` and `finish` at random nodes.
std::string MakeRandomSolidWithMaterials(int primitive_count);

// Returns one or two nested CSG trees whose leaves share a subtree, with random materials.
std::string MakeRandomInstancedSolid();

// Returns nested unions whose leaves share a subtree that has glass.
std::string MakeRandomInstancedGlass();

// As MakeRandomSolid, but on a grid and in one color, so that most faces are coplanar with others.
std::string MakeRandomCoplanarSolid(int primitive_count);

// Returns a program that rotates and lights `solid`, and renders a small image.
std::string WrapInScene(const std::string& solid);

// As WrapInScene, with a camera, a background, and enough ray depth for glass.
std::string WrapInSceneWithBackground(const std::string& solid);

}  // namespace tessera::test
