#include <gtest/gtest.h>

#include <cstdlib>
#include <string>

int main(int argc, char** argv) {
  // RapidCheck uses the last value of a repeated key, so the seed is 1 unless RC_PARAMS sets
  // another, as in RC_PARAMS="seed=$RANDOM max_success=5000".
  // NOLINTBEGIN(concurrency-mt-unsafe)
  const char* overrides = std::getenv("RC_PARAMS");
  setenv("RC_PARAMS", (std::string("seed=1 ") + (overrides != nullptr ? overrides : "")).c_str(),
         1);
  // NOLINTEND(concurrency-mt-unsafe)
  testing::InitGoogleTest(&argc, argv);
  return RUN_ALL_TESTS();
}
