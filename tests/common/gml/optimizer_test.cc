#include <fmt/format.h>
#include <gmock/gmock.h>

#include <cstdint>
#include <random>
#include <string>
#include <utility>

#include "tests/support/gml.h"

namespace tessera::test {
namespace {

// Generates valid integer programs that bind, shadow, capture and ignore the names a to d.
class ProgramGenerator {
 public:
  explicit ProgramGenerator(uint32_t seed) : random_(seed) {}

  // Returns code that pushes one integer. It recurses at most `depth` levels.
  std::string GenerateBlock(int depth) {  // NOLINT(misc-no-recursion)
    std::string code;
    for (uint32_t count = random_() % 4; count > 0; --count) {
      code += GenerateExpression(depth);
      code += " /" + GenerateName() + " ";
    }
    return code + GenerateExpression(depth);
  }

 private:
  std::string GenerateName() { return {static_cast<char>('a' + random_() % 4)}; }

  std::string GenerateExpression(int depth) {  // NOLINT(misc-no-recursion)
    const uint32_t choice = random_() % (depth == 0 ? 2 : 7);
    if (choice == 0) return std::to_string(random_() % 100);
    if (choice == 1) return GenerateName();
    const std::string first = GenerateExpression(depth - 1);
    if (choice == 2) return first + " " + GenerateExpression(depth - 1) + " subi";
    const std::string block = GenerateBlock(depth - 1);
    if (choice == 3) return "[ " + first + " " + block + " ] length";
    if (choice == 4) return "[ " + first + " " + block + " ] 1 get";
    if (choice == 5) return first + " { /a " + block + " } apply";
    return first + " 30 lessi { " + block + " } { " + GenerateBlock(depth - 1) + " } if";
  }

  std::mt19937 random_;
};

// The top level of a program is not optimized, so it is the reference.
TEST(Optimizer, PreservesResultsOfRandomPrograms) {
  const std::string bindings = "11 /a 22 /b 33 /c 44 /d ";
  for (uint32_t seed = 0; seed < 1000; ++seed) {
    const std::string body = ProgramGenerator(seed).GenerateBlock(4) + " a b c d";
    const std::string expected = EvaluateGml(bindings + body);
    ASSERT_THAT(expected, testing::MatchesRegex("[-0-9 ]+")) << body;
    ASSERT_EQ(EvaluateGml(fmt::format("{} {{ {} }} apply", bindings, body)), expected) << body;
    ASSERT_EQ(EvaluateGml(fmt::format("{{ {} {} }} apply", bindings, body)), expected) << body;
  }
}

TEST(Optimizer, PreservesErrorsInUnusedBindings) {
  for (const auto& [body, message] : {std::pair("1 0 divi", "nonzero divisor"),
                                      {"-1.0 sqrt", "not negative"},
                                      {"1 2.0 addf", "`addf` expects"},
                                      {"1 /x x negf", "`negf` expects"},
                                      {"1.0 [ 2.0 addf ]", "`addf` expects"},
                                      {"[ ] 0 get", "`get` expects"},
                                      {"missing", "`missing` is not"},
                                      {"", "the stack is empty"}}) {
    EXPECT_THAT(EvaluateGml(fmt::format("{{ {} /unused }} apply", body)),
                testing::HasSubstr(message));
  }
}

TEST(Optimizer, UnusedBinderPopsResultOfEitherBranch) {
  EXPECT_EQ(EvaluateGml("{ { 1 2 } { 3 4 } if /unused } /f true f apply false f apply"), "1 3");
}

}  // namespace
}  // namespace tessera::test
