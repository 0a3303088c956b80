#include <ImfInputFile.h>
#include <ImfStandardAttributes.h>
#include <ImfStdIO.h>
#include <gmock/gmock.h>

#include <cmath>
#include <string>
#include <tuple>

#include "common/image/bitmap.h"
#include "common/image/image_writer.h"
#include "tests/common/image/encoded_image.h"

namespace tessera::test {
namespace {

using namespace std::string_literals;
using testing::AllOf;
using testing::Each;
using testing::HasSubstr;
using testing::Not;

image::ImageHeader MakeHeader(proto::ImageFormat format, const proto::Gamma& gamma = {}) {
  proto::RenderSettings settings;
  settings.set_format(format);
  *settings.mutable_gamma() = gamma;
  return {image::PixelLayout(4, 2, settings), "abc123"};
}

// Every byte of the pixels is 51.
std::string EncodeImage(const image::ImageHeader& header) {
  std::string file;
  const auto writer = image::ImageWriter::Create(header, MakeStringSink(file));
  const image::PixelLayout& layout = header.layout;
  writer->WriteBand(0,
                    layout.EncodeBand(std::string(layout.GetByteCount(layout.GetBandRect(0)), 51)));
  return file;
}

Imf::Header RoundTripExrHeader(const image::ImageHeader& header) {
  Imf::StdISStream stream;
  stream.str(EncodeImage(header));
  return Imf::InputFile(stream).header();
}

TEST(ImageMetadata, PngDeclaresSrgb) {
  proto::Gamma gamma;
  gamma.set_srgb(true);
  const std::string file = EncodeImage(MakeHeader(proto::PNG, gamma));
  EXPECT_THAT(file.substr(0, file.find("IDAT")),
              AllOf(HasSubstr("\0\0\0\x01sRGB\0\xAE\xCE\x1C\xE9"s),
                    HasSubstr("\0\0\0\x04gAMA\0\0\xB1\x8F\x0B\xFC\x61\x05"s)));
  EXPECT_THAT(image::ReadBitmap(file).value().rgb, Each(0.2F));
}

TEST(ImageMetadata, PngDeclaresNumericGamma) {
  proto::Gamma gamma;
  gamma.set_exponent(2);
  const std::string file = EncodeImage(MakeHeader(proto::PNG, gamma));
  EXPECT_THAT(file, AllOf(HasSubstr("gAMA\0\0\xC3\x50"s), Not(HasSubstr("sRGB")))) << "50,000";
  EXPECT_THAT(image::ReadBitmap(file).value().rgb, Each(0.2F));
}

TEST(ImageMetadata, LinearPngIsUntagged) {
  EXPECT_THAT(EncodeImage(MakeHeader(proto::PNG)),
              AllOf(Not(HasSubstr("gAMA")), Not(HasSubstr("sRGB"))));
}

TEST(ImageMetadata, ExrDeclaresRec709AndScreenWindow) {
  image::ImageHeader header = MakeHeader(proto::EXR);
  header.fov_degrees = 60;
  const Imf::Header actual = RoundTripExrHeader(header);
  EXPECT_EQ(Imf::chromaticities(actual), Imf::Chromaticities());
  EXPECT_FLOAT_EQ(actual.screenWindowWidth(), 2 / std::sqrt(3.0F));
  EXPECT_FALSE(Imf::hasFramesPerSecond(actual));
}

TEST(ImageMetadata, ExrAcceptsExtremeFieldsOfView) {
  image::ImageHeader header = MakeHeader(proto::EXR);
  for (const double fov_degrees : {1e-300, std::nextafter(180.0, 0.0)}) {
    header.fov_degrees = fov_degrees;
    EXPECT_TRUE(std::isfinite(RoundTripExrHeader(header).screenWindowWidth()));
  }
}

TEST(ImageMetadata, ExrStoresExactFrameRate) {
  image::ImageHeader header = MakeHeader(proto::EXR);
  for (const auto& [numerator, denominator] :
       {std::tuple(24, 1U), {30'000, 1001U}, {24'000, 1001U}, {2997, 100U}, {1, 3U}}) {
    header.frames_per_second = static_cast<double>(numerator) / denominator;
    const Imf::Rational rate = Imf::framesPerSecond(RoundTripExrHeader(header));
    EXPECT_EQ(rate.n, numerator);
    EXPECT_EQ(rate.d, denominator);
  }
}

}  // namespace
}  // namespace tessera::test
