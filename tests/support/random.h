// Random values for use inside a RapidCheck property, which can shrink them in a failing case.
#pragma once

#include <gtest/gtest.h>
#include <rapidcheck.h>
#include <rapidcheck/gtest.h>

#include <initializer_list>
#include <string>

namespace tessera::test {

// Returns an integer from `min` to `max`, inclusive.
inline int GenerateInt(int min, int max) {
  return *rc::gen::resize(rc::kNominalSize, rc::gen::inRange(min, max + 1));
}

inline double GenerateReal(double min, double max) {
  return min + (max - min) * GenerateInt(0, 999'983) / 999'983;
}

inline std::string ChooseString(std::initializer_list<const char*> choices) {
  return choices.begin()[GenerateInt(0, static_cast<int>(choices.size()) - 1)];
}

}  // namespace tessera::test
