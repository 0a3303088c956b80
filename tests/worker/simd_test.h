// Tests of vector code. Their files end in _simd_test.cc, and are compiled once for each
// instruction set.
#pragma once

#include <gtest/gtest.h>

#include "tests/worker/simd_isa_name.h"

#define TESSERA_PASTE_SUITE_NAME(suite, target) suite##_##target
#define TESSERA_SUITE_NAME(suite, target) TESSERA_PASTE_SUITE_NAME(suite, target)
#define TESSERA_EXPANDED_TEST(suite, name) TEST(suite, name)

// Defines a test that calls the vector function `Check<name>`, if the processor can run it. Use it
// after SIMD_END_TARGET(), since the test's registration runs on every processor.
#define SIMD_TEST(suite, name)                                                  \
  TESSERA_EXPANDED_TEST(TESSERA_SUITE_NAME(suite, SIMD_NAMESPACE), name) {      \
    using namespace tessera::test::SIMD_NAMESPACE;                              \
    if (!IsIsaSupported()) GTEST_SKIP() << "this processor lacks " << kIsaName; \
    Check##name();                                                              \
  }
