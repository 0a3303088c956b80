#include <gmock/gmock.h>

#include <string>
#include <vector>

#include "common/image/bitmap.h"
#include "common/system/file_io.h"
#include "tests/support/temp_directory.h"

namespace tessera::test {
namespace {

using namespace std::string_literals;
using testing::ElementsAre;
using testing::HasSubstr;

std::vector<float> ReadSamples(const std::string& file) {
  const absl::StatusOr<image::Bitmap> bitmap = image::ReadBitmap(file);
  EXPECT_TRUE(bitmap.ok()) << bitmap.status();
  return bitmap.ok() ? bitmap->rgb : std::vector<float>();
}

std::string GetReadError(const std::string& file) {
  return GetMessage(image::ReadBitmap(file).status());
}

std::string ReadRegressionFile(const std::string& name) {
  return sys::ReadFile(GetSourceDirectory() / "tests/regressions" / name, 1 << 20).value();
}

TEST(NetpbmReader, SkipsCommentsAnywhereInHeader) {
  const auto expected = ElementsAre(10.0F / 255, 20.0F / 255, 30.0F / 255);
  EXPECT_THAT(ReadSamples(ReadRegressionFile("comment_after_magic.ppm")), expected);
  for (const std::string header :
       {"P6#a\n1#b\n1#c\n255\n", "P6 #a\n#b 7\r1 1 255 ", "P6 1 1 255#a\n", "P6 1 1 255#a\n\n",
        "P6 1 1 255#a\r\n", "P6 1 1 255 # a\n", "P6 1 1 255\n# a\n# b\n"}) {
    EXPECT_THAT(ReadSamples(header + "\x0A\x14\x1E"), expected) << header;
  }
  EXPECT_THAT(ReadSamples("P3#a\n1 1 255#b\n10#c\n20 # d\n30#e"), expected);
  EXPECT_THAT(ReadSamples("\xEF\xBB\xBFP3\r\n1 1\r\n255\r\n10 20 30\r\n"), expected);
}

TEST(NetpbmReader, ReadsSamplesThatResembleCommentsOrWhitespace) {
  EXPECT_THAT(ReadSamples("P6 1 1 70\n#\n#"), ElementsAre(0.5, 10.0F / 70, 0.5));
  EXPECT_THAT(ReadSamples("P6 1 1 70\n#\n#\n"), ElementsAre(0.5, 10.0F / 70, 0.5));
  EXPECT_THAT(ReadSamples("P6 1 1 40\n\n\x14\x28\n"), ElementsAre(0.25, 0.5, 1));
}

TEST(NetpbmReader, ReadsPgmAsGray) {
  const auto expected = ElementsAre(0.25, 0.25, 0.25, 1, 1, 1);
  EXPECT_THAT(ReadSamples("P2 2 1 4 1 4"), expected);
  EXPECT_THAT(ReadSamples("P5 1 2 4 \x01\x04"), expected);
  EXPECT_THAT(ReadSamples("P5 2 1 1024 \x01\0\x04\0"s), expected);
}

TEST(NetpbmReader, ReadsPbmWithOneAsBlack) {
  const auto expected = ElementsAre(0, 0, 0, 1, 1, 1, 1, 1, 1, 0, 0, 0);
  EXPECT_THAT(ReadSamples("P1 2 2 1 0\n0 1"), expected);
  EXPECT_THAT(ReadSamples("P1 2 2 1001"), expected);
  EXPECT_THAT(ReadSamples("P4 2 2 \x80\x7F"), expected) << "each row is padded to a byte";
}

TEST(NetpbmReader, RejectsSampleAboveMaxval) {
  EXPECT_THAT(GetReadError(ReadRegressionFile("sample_above_maxval.ppm")),
              HasSubstr("exceeds the header's maxval of 100"));
  EXPECT_EQ(GetReadError("P3 2 1 9  1 2 3  4 10 6"),
            "sample 10 of pixel (1, 0) exceeds the header's maxval of 9");
  EXPECT_THAT(GetReadError("P5 1 1 1000 \x03\xE9"), HasSubstr("sample 1001"));
  EXPECT_THAT(GetReadError("P1 1 1 2"), HasSubstr("sample 2"));
}

TEST(NetpbmReader, ReportsCauseOfMalformedFile) {
  for (const std::string sample : {"-1", "x", "99999999999"}) {
    EXPECT_THAT(GetReadError("P2 1 1 9 " + sample), HasSubstr("not an integer from 0 to 9"));
  }
  EXPECT_THAT(GetReadError("P2 1 1 65536 0"), HasSubstr("maxval 65536"));
  EXPECT_THAT(GetReadError("P5 1 1 0 0"), HasSubstr("maxval 0"));
  EXPECT_THAT(GetReadError("P5 1 1 255.0 0"), HasSubstr("header is malformed"));
  for (const char* file : {"P2 2 1 9 1 ", "P5 2 1 255 a", "P4 9 1 a", "P5 1 1 255#comment"}) {
    EXPECT_THAT(GetReadError(file), HasSubstr("ends before its last pixel")) << file;
  }
}

}  // namespace
}  // namespace tessera::test
