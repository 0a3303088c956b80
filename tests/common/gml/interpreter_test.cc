#include "common/gml/vm/interpreter.h"

#include <gmock/gmock.h>

#include <string>

#include "tests/support/gml.h"

namespace tessera::test {
namespace {

using testing::HasSubstr;

TEST(Interpreter, EvaluatesIntegerArithmetic) {
  EXPECT_EQ(EvaluateGml("7 2 addi  7 2 subi  7 2 muli  7 negi  1 2 lessi  1 2 eqi"),
            "9 5 14 -7 true false");
  EXPECT_EQ(EvaluateGml("-7 2 divi  -7 2 modi  7 -2 divi  7 -2 modi"), "-3 -1 -3 1");
  EXPECT_EQ(EvaluateGml("9223372036854775807 1 addi"), "-9223372036854775808");
  EXPECT_EQ(EvaluateGml("-9223372036854775808 /m  m -1 divi m eqi  m -1 modi  m negi m eqi"),
            "true 0 true");
  EXPECT_EQ(EvaluateGml("9007199254740993 1 divi  9007199254740993 2 modi"), "9007199254740993 1");
}

TEST(Interpreter, EvaluatesRealArithmetic) {
  EXPECT_EQ(EvaluateGml("1.5 2.0 addf  1.5 2.0 subf  1.5 2.0 mulf  1.5 2.0 divf  1.5 negf"),
            "3.5 -0.5 3.0 0.75 -1.5");
  EXPECT_EQ(EvaluateGml("-1.25 floor  -1.25 frac  3 real  2.25 sqrt"), "-2 -0.25 3.0 1.5");
  EXPECT_EQ(EvaluateGml("-1.0 clampf  0.5 clampf  7.0 clampf"), "0.0 0.5 1.0");
  EXPECT_EQ(EvaluateGml("1e300 floor  -1e300 floor  0.0 0.0 divf floor"),
            "9223372036854775807 -9223372036854775808 0");
  EXPECT_EQ(EvaluateGml("90.0 cos 0.0 eqf  0.0 0.0 divf /n n n eqf"), "true false");
}

TEST(Interpreter, EvaluatesPointsAndArrays) {
  EXPECT_EQ(EvaluateGml("1.0 2.0 3.0 point /p  p getz p gety p getx"), "3.0 2.0 1.0");
  EXPECT_EQ(EvaluateGml("9 [ 1 [ ] 2 3 addi \"s\" ] /a  a  a length  a 2 get"),
            "9 [1 [] 5 \"s\"] 4 5");
  EXPECT_EQ(EvaluateGml("{ 1 2 } /two  [ two apply two apply ]"), "[1 2 1 2]");
}

TEST(Interpreter, ScopesNamesLexically) {
  EXPECT_EQ(EvaluateGml("1 /x { x } /f 2 /x  f apply x"), "1 2");
  EXPECT_EQ(EvaluateGml("1 /x [ 2 /x x ] x"), "[2] 1");
  EXPECT_EQ(EvaluateGml("1 /x true { 2 /x x } { 3 } if x"), "2 1");
  EXPECT_EQ(EvaluateGml("1 /x { x 2 /x x { { x } } apply apply } apply x"), "1 2 2 1");
  EXPECT_EQ(EvaluateGml("{ /a { /b { a b } } } /f  1 f apply /g  2 g apply apply"), "1 2");
  EXPECT_EQ(EvaluateGml("{ [ 1 /y y ] /z  [ 2 /w w z ] } apply"), "[2 [1]]");
}

TEST(Interpreter, EvaluatesIfWithClosureOperands) {
  EXPECT_EQ(EvaluateGml("{ 1 } /a  true a { 2 } if  false a { 2 } if"), "1 2");
  EXPECT_EQ(EvaluateGml("false { 1 } { true { 2 } { 3 } if } if 4"), "2 4");
}

TEST(Interpreter, IgnoresErrorsInUnexecutedBranch) {
  EXPECT_EQ(EvaluateGml("true { 1 } { missing 1 0 divi } if"), "1");
}

TEST(Interpreter, SupportsRecursionDepthOfMillions) {
  EXPECT_EQ(
      EvaluateGml(
          "{ /self /n n 0 eqi { 0 } { n 1 subi self self apply 1 addi } if } /f 3000000 f f apply"),
      "3000000");
}

TEST(Interpreter, TailCallsUseConstantMemory) {
  // Without tail calls, the call frames would need several times the memory budget.
  const std::string padding = "[ 0 /a 0 /b 0 /c 0 /d 0 /e 0 /g 0 /h 0 /i ] /unused";
  EXPECT_EQ(EvaluateGml(
                "{ /self /n n 0 lessi { " + padding +
                " } { n 0 eqi { 7 } { n 1 subi self self apply } if } if } /f 20000000 f f apply"),
            "7");
}

TEST(Interpreter, SupportsDeepNestingWithoutStackOverflow) {
  constexpr int kDepth = 1'000'000;
  EXPECT_EQ(EvaluateGml(RepeatText(kDepth, "[") + RepeatText(kDepth, "]") + " length"), "1");
  EXPECT_EQ(EvaluateGml("5 /x " + RepeatText(kDepth, "{") + "x" + RepeatText(kDepth, "} apply")),
            "5");
  EXPECT_EQ(EvaluateGml("{ } " + RepeatText(kDepth, "/f { f } ") + "/f 1"), "1");
}

TEST(Interpreter, PausesAtEachRender) {
  const auto program = CompileGml(
      "{ 0.0 0.0 0.0 point [ ] { } cube 1 90.0 8 8 \"a\" render } /draw  5 draw apply draw apply "
      "6");
  ASSERT_TRUE(program.ok());
  gml::Interpreter interpreter((*program)->functions);
  EXPECT_EQ(interpreter.RunProgram(), gml::Interpreter::StopReason::kRender);
  EXPECT_EQ(interpreter.RunProgram(), gml::Interpreter::StopReason::kRender);
  EXPECT_EQ(interpreter.RunProgram(), gml::Interpreter::StopReason::kFinished);
  EXPECT_EQ(interpreter.stack().size(), 2);
}

TEST(Interpreter, PausesAtPreviewOnlyIfEnabled) {
  const std::string text = "5 { } cube 90.0 8 8 preview 6";
  EXPECT_EQ(EvaluateGml(text), "5 6");
  EXPECT_EQ(EvaluateGml("1 /preview preview"), "1");

  const auto program = CompileGml(text);
  ASSERT_TRUE(program.ok());
  gml::Interpreter interpreter((*program)->functions);
  interpreter.EnablePreviewPauses();
  EXPECT_EQ(interpreter.RunProgram(), gml::Interpreter::StopReason::kPreview);
  EXPECT_EQ(interpreter.stack().size(), 5);
  EXPECT_EQ(interpreter.RunProgram(), gml::Interpreter::StopReason::kFinished);
  EXPECT_EQ(interpreter.stack().size(), 2);
}

TEST(Interpreter, ReportsStepLimitAsResourceExhausted) {
  const auto program = CompileGml("{ /self self self apply } /f f f apply").value();
  gml::Interpreter interpreter(program->functions, {}, gml::Limits(gml::Limits::kMinFactor));
  ASSERT_EQ(interpreter.RunProgram(), gml::Interpreter::StopReason::kFailed);
  EXPECT_EQ(gml::ToStatus(interpreter.last_error(), *program).code(),
            absl::StatusCode::kResourceExhausted);
}

TEST(GmlErrors, IncludeLocationExcerptAndCallStack) {
  EXPECT_EQ(EvaluateGml("{ 1.0 2 3.0 point 0 } /f\n\tf apply"),
            "main.gml:1:13: error: `point` expects `real real real`, but found the integer 2 as "
            "value 2; write 2.0, or convert it with `real`\n"
            "  { 1.0 2 3.0 point 0 } /f\n"
            "              ^\n"
            "main.gml:2:4: note: called from here");
}

TEST(GmlErrors, NameExpectedAndActualValues) {
  EXPECT_THAT(EvaluateGml("1 2 [ addi ]"),
              HasSubstr("`addi` expects `integer integer`, but the stack is empty"));
  EXPECT_THAT(EvaluateGml("1 { } { } if"),
              HasSubstr("`if` expects a boolean, but found the integer 1"));
  EXPECT_THAT(EvaluateGml("[ 1 ] 1 get"), HasSubstr("within an array of 1, but found 1"));
  EXPECT_THAT(EvaluateGml("1 0 modi"), HasSubstr("`modi` expects a nonzero divisor"));
  EXPECT_THAT(EvaluateGml("-1.0 sqrt"), HasSubstr("not negative, but found the real -1.0"));
  EXPECT_THAT(EvaluateGml("{ } cube 1.0 0.0 divf uscale"),
              HasSubstr("`uscale` expects finite numbers"));
  EXPECT_THAT(EvaluateGml("/x"), HasSubstr("the stack is empty"));
  EXPECT_THAT(EvaluateGml("1 /true"), HasSubstr("`true` is built in"));
  EXPECT_THAT(EvaluateGml("[ { ] }"),
              HasSubstr("1:5: error: expected `}` to close the `{` at main.gml:1:3"));
}

TEST(GmlErrors, SuggestStandardLibraryOnlyForItsTopLevelNames) {
  EXPECT_THAT(EvaluateGml("1 dup apply"), HasSubstr("`#include \"std.ins\"` would bind it"));
  EXPECT_THAT(EvaluateGml("high"), testing::Not(HasSubstr("std.ins")));
}

TEST(GmlErrors, SuggestCorrectionForMisspelledName) {
  EXPECT_THAT(EvaluateGml("{ } shpere"), HasSubstr("did you mean `sphere`?"));
  EXPECT_THAT(EvaluateGml("1 /radius Radus"), HasSubstr("did you mean `radius`?"));
  EXPECT_THAT(EvaluateGml("zzzzzz"), testing::Not(HasSubstr("did you mean")));
  EXPECT_THAT(EvaluateGml("{ 1 /inner } apply inner"), HasSubstr("`inner` is not bound here"));
}

}  // namespace
}  // namespace tessera::test
