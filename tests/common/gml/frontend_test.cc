#include <gmock/gmock.h>

#include <filesystem>
#include <string>

#include "common/gml/frontend/disk_file_system.h"
#include "tests/support/gml.h"
#include "tests/support/temp_directory.h"

namespace tessera::test {
namespace {

using testing::HasSubstr;
using testing::StartsWith;

TEST(Lexer, AcceptsNumberFormats) {
  EXPECT_EQ(EvaluateGml("1. .5 -.5 1e+3 2E-1 -7 007"), "1.0 0.5 -0.5 1000.0 0.2 -7 7");
  EXPECT_THAT(EvaluateGml("1.2.3"), HasSubstr("extra `.`"));
  EXPECT_THAT(EvaluateGml("9223372036854775808"), HasSubstr("does not fit in 64 bits"));
  EXPECT_THAT(EvaluateGml("1e999"), HasSubstr("too large"));
}

TEST(Lexer, SplitsTokensWithoutWhitespace) {
  EXPECT_EQ(EvaluateGml("1 2{/a-b/c_1[a-b c_1\"%\"]}apply%x"), "[2 1 \"%\"]");
}

TEST(Lexer, AcceptsBomLineEndingsAndUnicodeSpaces) {
  EXPECT_EQ(EvaluateGml("\xEF\xBB\xBF% caf\xE9 \" /*\r\n#define A 1\r\nA \"é\" % x\r2"),
            "1 \"é\" 2");
  EXPECT_THAT(EvaluateGml("1\r\n2\r\"é\" oops"), StartsWith("main.gml:3:5: "));
  EXPECT_EQ(EvaluateGml("1\u00A02\u202F3\uFEFF4\u200B5\xA0"
                        "6"),
            "1 2 3 4 5 6");
  EXPECT_EQ(EvaluateGml("#define A 1 \\ \t\r\n 2\r\n[ A ]"), "[1 2]");
}

TEST(Lexer, AcceptsNonAsciiLettersInNames) {
  EXPECT_EQ(EvaluateGml("1 /größe 2 /été 3 /球\u00A0été größe\u00A0球"), "2 1 3");
  EXPECT_EQ(EvaluateGml("1 /caf\xE9 2 /caf\xE8 caf\xE9"), "1");
  EXPECT_EQ(EvaluateGml("#define CÔTÉ 4\nCÔTÉ"), "4");
}

TEST(Lexer, ComputesLineNumbersAcrossBlocks) {
  for (const int line_count : {65'535, 65'536, 65'537, 200'000}) {
    EXPECT_THAT(EvaluateGml(RepeatText(line_count, "\n") + "oops"),
                StartsWith(fmt::format("main.gml:{}:1: ", line_count + 1)));
  }
  EXPECT_THAT(
      EvaluateGml(RepeatText(70'000, "\n") + "# 5 \"b\"\n" + RepeatText(70'000, "\n") + "oops"),
      StartsWith("b:70005:1: "));
}

TEST(Lexer, DiagnosesWordProcessorOutput) {
  for (const char* text : {"\u201Ca\u201D", "\u201Ea\u201C", "\u2018a\u2019", "\"a\u201D",
                           "\x93z\x94", "#include \u201Ca\u201D"}) {
    EXPECT_THAT(EvaluateGml(text), HasSubstr("curly quote")) << text;
  }
  EXPECT_THAT(EvaluateGml("\u22121.0"), HasSubstr("use a plain `-`"));
  EXPECT_THAT(EvaluateGml("{\\rtf1"), HasSubstr("rich text"));
  EXPECT_THAT(EvaluateGml("1 \x1B"), HasSubstr("0x1B, a control character"));
  for (const char* prefix : {"\xFF\xFE", "\xFE\xFF", "#\0", "\0%"}) {
    EXPECT_THAT(EvaluateGml("#include \"a.ins\"", {{"a.ins", std::string(prefix, 2)}}),
                StartsWith("a.ins:1:1: error: this file is UTF-16"));
  }
}

TEST(Preprocessor, ExpandsMacrosOutsideStringsAndComments) {
  EXPECT_EQ(EvaluateGml("#define A 1 B\n#define B 2 % c\nA \"A\" /* A\n */ // A\n#undef B\n3 /B A"),
            "1 2 \"A\" 1 3");
  EXPECT_EQ(EvaluateGml("4 /A\n#define A A A\nA"), "4 4");
  EXPECT_EQ(EvaluateGml("#define N size\n5 /N size"), "5");
  EXPECT_EQ(EvaluateGml("A B", {}, {"A", "B=2 3 addi"}), "1 5");
}

TEST(Preprocessor, EvaluatesConditionals) {
  EXPECT_EQ(
      EvaluateGml("#ifdef A\n@ ]\n#if 1\n#else\n1\n#endif\n#else\n#ifndef A\n2\n#endif\n#endif"),
      "2");
  EXPECT_THAT(EvaluateGml("\n#ifdef A\n"), StartsWith("main.gml:2:1: error: expected an #endif"));
  EXPECT_THAT(EvaluateGml("#endif"), HasSubstr("has no #ifdef"));
}

TEST(Preprocessor, IncludesFiles) {
  const IncludeFiles files = {{"a.ins", "#ifndef _A_\n#define _A_\n1\n#endif"},
                              {"bad.ins", "\n oops"}};
  EXPECT_EQ(EvaluateGml("#include \"a.ins\"\n#include \"a.ins\"\n2", files), "1 2");
  EXPECT_THAT(EvaluateGml("#include \"bad.ins\"", files), StartsWith("bad.ins:2:2: "));
  EXPECT_THAT(EvaluateGml("#include \"main.gml\""), HasSubstr("include depth exceeds the limit"));
}

TEST(Preprocessor, SuggestsCppForUnsupportedDirectives) {
  EXPECT_THAT(EvaluateGml("#if 1\n#endif"), HasSubstr("pipe the file through cpp"));
  EXPECT_THAT(EvaluateGml("#define F(x) x"), HasSubstr("pipe the file through cpp"));
  EXPECT_THAT(EvaluateGml("# 1 \"a.gml\"\n# 12 \"b.ins\" 1 3\n\n oops"),
              StartsWith("b.ins:13:2: "));
}

TEST(Preprocessor, RejectsExponentialExpansionOfEmptyMacros) {
  std::string text = "#define M0\n";
  for (int i = 1; i < 60; ++i) text += fmt::format("#define M{0} M{1} M{1}\n", i, i - 1);
  EXPECT_THAT(EvaluateGml(text + "M59"), HasSubstr("macro expansion exceeds the limit"));
}

TEST(DiskFileSystem, ResolvesOnlyInAllowedDirectories) {
  const TempDirectory directory;
  directory.WriteFile("scene/parts/own.ins", "");
  directory.WriteFile("private/secret.ins", "");
  std::filesystem::create_symlink(directory / "private/secret.ins", directory / "scene/link.ins");
  const std::string main_file = directory / "scene/main.gml";

  gml::DiskFileSystem files(main_file, {});
  EXPECT_TRUE(files.ResolveInclude(main_file, "parts/own.ins").ok());
  EXPECT_THAT(GetMessage(files.ResolveInclude(main_file, "parts").status()),
              HasSubstr("not a regular file"));
  for (const std::string& spelling : {std::string("../private/secret.ins"), std::string("link.ins"),
                                      directory / "private/secret.ins"}) {
    EXPECT_THAT(GetMessage(files.ResolveInclude(main_file, spelling).status()),
                HasSubstr("-I " + directory / "private"));
    EXPECT_TRUE(gml::DiskFileSystem(main_file, {directory / "private"})
                    .ResolveInclude(main_file, spelling)
                    .ok());
  }
}

TEST(Preprocessor, KeepsErrorCodeWhenAddingLocation) {
  const TempDirectory directory;
  directory.WriteFile("main.gml", "\n#include \"absent.ins\"");
  gml::DiskFileSystem file_system(directory / "main.gml", {});
  const absl::Status error = gml::LoadProgram(directory / "main.gml", {}, file_system).status();
  EXPECT_EQ(error.code(), absl::StatusCode::kNotFound);
  EXPECT_THAT(GetMessage(error), StartsWith(directory / "main.gml:2:10: error: cannot find"));
}

}  // namespace
}  // namespace tessera::test
