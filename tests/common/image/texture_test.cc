#include "common/image/texture.h"

#include <ImfRgbaFile.h>
#include <ImfTiledRgbaFile.h>
#include <gmock/gmock.h>
#include <png.h>

#include <array>
#include <cmath>
#include <cstdint>
#include <cstdio>
#include <memory>
#include <string>
#include <vector>

#include "common/image/texture_sampling-inl.h"
#include "tests/support/temp_directory.h"

// This needs <cstdio> before it.
#include <jpeglib.h>

namespace tessera::test {
namespace {

using testing::ElementsAre;
using testing::FloatNear;
using testing::HasSubstr;
using testing::Pointwise;

absl::StatusOr<std::shared_ptr<const image::Texture>> DecodeTexture(
    const std::string& file, const proto::Gamma& gamma = {}) {
  proto::TextureSource source;
  source.set_file_contents(file);
  *source.mutable_gamma() = gamma;
  return image::Texture::Decode(source);
}

std::vector<float> DecodeSamples(const std::string& file, const proto::Gamma& gamma = {}) {
  const auto texture = DecodeTexture(file, gamma);
  EXPECT_TRUE(texture.ok()) << texture.status();
  image::Bitmap bitmap = texture.ok() ? (*texture)->bitmap : image::Bitmap();
  bitmap.ExpandToFloats();
  return bitmap.rgb;
}

// Encodes one row of two pixels.
std::string EncodePng(int bit_depth, int color_type, std::vector<png_byte> row,
                      int interlace = PNG_INTERLACE_NONE) {
  std::string file;
  png_structp png = png_create_write_struct(PNG_LIBPNG_VER_STRING, nullptr, nullptr, nullptr);
  png_infop info = png_create_info_struct(png);
  const auto append_bytes = [](png_structp writer, png_bytep bytes, size_t size) {
    static_cast<std::string*>(png_get_io_ptr(writer))->append(bytes, bytes + size);
  };
  png_set_write_fn(png, &file, append_bytes, nullptr);
  png_set_IHDR(png, info, 2, 1, bit_depth, color_type, interlace, 0, 0);
  const std::array<png_color, 2> palette = {{{0, 0, 0}, {255, 51, 0}}};
  if (color_type == PNG_COLOR_TYPE_PALETTE) png_set_PLTE(png, info, palette.data(), 2);
  const png_byte transparent_alpha = 0;
  if (color_type == PNG_COLOR_TYPE_PALETTE) png_set_tRNS(png, info, &transparent_alpha, 1, nullptr);
  png_bytep rows = row.data();
  png_set_rows(png, info, &rows);
  png_write_png(png, info, PNG_TRANSFORM_IDENTITY, nullptr);
  png_destroy_write_struct(&png, &info);
  return file;
}

TEST(Texture, ReadsAllPngColorTypes) {
  const auto orange_then_black = ElementsAre(1, 0.2F, 0, 0, 0, 0);
  EXPECT_THAT(
      DecodeSamples(EncodePng(8, PNG_COLOR_TYPE_RGB, {255, 51, 0, 0, 0, 0}, PNG_INTERLACE_ADAM7)),
      orange_then_black);
  EXPECT_THAT(DecodeSamples(EncodePng(8, PNG_COLOR_TYPE_RGBA, {255, 51, 0, 9, 0, 0, 0, 255})),
              orange_then_black);
  EXPECT_THAT(DecodeSamples(EncodePng(1, PNG_COLOR_TYPE_PALETTE, {0x80})), orange_then_black);
  EXPECT_THAT(DecodeSamples(EncodePng(1, PNG_COLOR_TYPE_GRAY, {0x80})),
              ElementsAre(1, 1, 1, 0, 0, 0));
  const float min_level = 1.0F / 65535;
  EXPECT_THAT(DecodeSamples(EncodePng(16, PNG_COLOR_TYPE_GA, {255, 255, 0, 0, 0, 1, 0, 0})),
              ElementsAre(1, 1, 1, min_level, min_level, min_level));
}

TEST(Texture, KeepsAlphaLinearAndEightBitTexelsCompact) {
  proto::Gamma srgb;
  srgb.set_srgb(true);
  const auto sample = [&](const std::string& file, int channel, bool is_raw = false) {
    return image::scalar::SampleBilinear(DecodeTexture(file, srgb).value()->view, channel, 0.25,
                                         0.5, is_raw)
        .GetFirstLane();
  };
  const std::string png = EncodePng(8, PNG_COLOR_TYPE_RGBA, {128, 0, 0, 51, 0, 0, 0, 255});
  EXPECT_EQ(DecodeTexture(png).value()->GetMemoryBytes(), png.size() + 2 * 4);
  EXPECT_NEAR(sample(png, 0), 0.2159, 1e-4);
  EXPECT_EQ(sample(png, 0, /*is_raw=*/true), 128.0F / 255);
  EXPECT_EQ(sample(png, 3), 0.2F);
  EXPECT_EQ(sample(EncodePng(16, PNG_COLOR_TYPE_GA, {0, 0, 51, 51, 0, 0, 0, 0}), 3), 0.2F);
  EXPECT_EQ(sample(EncodePng(1, PNG_COLOR_TYPE_PALETTE, {0x40}), 3), 0);
  EXPECT_EQ(sample(EncodePng(16, PNG_COLOR_TYPE_GRAY, {0, 0, 0, 0}), 3), 1);
  EXPECT_EQ(sample("P2 1 1 255 0", 3), 1);
}

TEST(Texture, ReadsExrAlphaAndSendsItToWorkers) {
  const TempDirectory directory;
  const std::string path = directory / "a.exr";
  const Imf::Rgba pixel(1, 1, 1, 0.25);
  {
    Imf::RgbaOutputFile file(path.c_str(), 1, 1, Imf::WRITE_RGBA, 1, {0, 0}, 1, Imf::INCREASING_Y,
                             Imf::DWAA_COMPRESSION);
    file.setFrameBuffer(&pixel, 1, 1);
    file.writePixels(1);
  }
  const auto texture = DecodeTexture(directory.ReadContents("a.exr")).value();
  EXPECT_THAT(image::Texture::Deserialize(texture->Serialize(), "").value()->bitmap.alpha,
              ElementsAre(0.25));
}

TEST(Texture, AppliesWrapModesAndFilters) {
  using enum image::WrapMode;
  // The same texels in 8 bits and as floats. The bottom row is 0 and 1, and the top row is white.
  for (const char* file : {"P2 2 2 255 255 255 0 255", "P2 2 2 1 1 1 0 1"}) {
    const auto texture = DecodeTexture(file).value();
    const auto sample = [&](image::WrapMode wrap, float u, bool is_nearest = false) {
      return image::scalar::SampleRgba(texture->view, {wrap, kClamp, is_nearest}, u, 0.25F)
          .g.GetFirstLane();
    };
    EXPECT_EQ(sample(kRepeat, 0.375), 0.25);
    EXPECT_EQ(sample(kRepeat, -1), 0.5);
    EXPECT_EQ(sample(kRepeat, 1.25), 0);
    EXPECT_EQ(sample(kClamp, -1), 0);
    EXPECT_EQ(sample(kClamp, 1.25), 1);
    EXPECT_EQ(sample(kMirror, 1.375), 0.75);
    EXPECT_EQ(sample(kMirror, -0.375), 0.25);
    EXPECT_EQ(sample(kRepeat, 0.49, /*is_nearest=*/true), 0);
    EXPECT_EQ(sample(kClamp, 1, /*is_nearest=*/true), 1);
    EXPECT_EQ(sample(kMirror, NAN), 0);
    EXPECT_EQ(sample(kRepeat, INFINITY), 0.5);
  }
}

// Encodes 16x16 pixels, orange above black.
std::string EncodeJpeg(bool is_progressive) {
  jpeg_compress_struct encoder;
  jpeg_error_mgr error_manager;
  encoder.err = jpeg_std_error(&error_manager);
  jpeg_create_compress(&encoder);
  std::array<uint8_t, 4096> buffer;
  uint8_t* output = buffer.data();
  size_t size = buffer.size();
  jpeg_mem_dest(&encoder, &output, &size);
  encoder.image_width = encoder.image_height = 16;
  encoder.input_components = 4;
  encoder.in_color_space = JCS_EXT_RGBA;
  jpeg_set_defaults(&encoder);
  if (is_progressive) jpeg_simple_progression(&encoder);
  jpeg_start_compress(&encoder, TRUE);
  for (int y = 0; y < 16; ++y) {
    std::vector<uint32_t> pixels(16, y < 8 ? 0x0080FF : 0);
    auto* row = reinterpret_cast<JSAMPROW>(pixels.data());
    jpeg_write_scanlines(&encoder, &row, 1);
  }
  jpeg_finish_compress(&encoder);
  jpeg_destroy_compress(&encoder);
  return {output, output + size};
}

TEST(Texture, ReadsJpeg) {
  for (const bool is_progressive : {false, true}) {
    const std::string file = EncodeJpeg(is_progressive);
    const std::vector<float> samples = DecodeSamples(file);
    ASSERT_EQ(samples.size(), 3 * 16 * 16);
    EXPECT_THAT(std::vector(samples.begin(), samples.begin() + 3),
                Pointwise(FloatNear(0.05), {1.0, 0.5, 0.0}));
    EXPECT_NEAR(samples.back(), 0, 0.05);
    EXPECT_THAT(GetMessage(DecodeTexture(file.substr(0, file.size() - 20)).status()),
                HasSubstr("ends before its last pixel"));
  }
}

TEST(Texture, ReadsRadianceHdr) {
  const std::string header = "#?RADIANCE\nFORMAT=32-bit_rle_rgbe\n\n-Y 1 +X ";
  EXPECT_THAT(DecodeSamples(header + "1\n\x80\x40\x20\x83"), ElementsAre(4, 2, 1));
  // Green has two literal bytes and then a run. The other channels are single runs.
  const std::string encoded =
      header + std::string("8\n\2\2\0\x08", 6) + "\x88\x80\x02\x40\x20\x86\x10\x88\x08\x88\x81";
  const std::vector<float> samples = DecodeSamples(encoded);
  EXPECT_THAT(std::vector(samples.begin(), samples.begin() + 9),
              ElementsAre(1, 0.5, 0.0625, 1, 0.25, 0.0625, 1, 0.125, 0.0625));
  const auto get_error = [](const std::string& file) {
    return GetMessage(DecodeTexture(file).status());
  };
  EXPECT_THAT(get_error(encoded.substr(0, encoded.size() - 1)), HasSubstr("ends before"));
  EXPECT_THAT(get_error(encoded.substr(0, encoded.size() - 2) + "\x89\x81"),
              HasSubstr("runs of row 0"));
}

TEST(Texture, ReadsPpm) {
  EXPECT_THAT(DecodeSamples("P6\n# comment\n1 1 255\n\xFF\x33\n"),
              ElementsAre(1, 0.2F, 10.0F / 255));
  EXPECT_THAT(DecodeSamples(std::string("P6 1 1 1024 \x04\0\x01\0\0\0", 18)),
              ElementsAre(1, 0.25, 0));
  EXPECT_THAT(DecodeSamples("P3\r\n1 1\r\n4\r\n1 2 3"), ElementsAre(0.25, 0.5, 0.75));
  EXPECT_THAT(DecodeSamples("P6\r\n1 1\r\n40\r\n\x14\x28\x05"), ElementsAre(0.5, 1, 0.125));
  EXPECT_THAT(DecodeSamples("P6\r1 1\r40\r\n\x14\x28"), ElementsAre(0.25, 0.5, 1))
      << "\\n is a sample";
}

TEST(Texture, ReadsExrOfAnyLayoutAndIgnoresGamma) {
  const TempDirectory directory;
  const std::string path = directory / "a.exr";
  const Imath::Box2i window({-4, 6}, {-1, 9});
  const std::vector<Imf::Rgba> pixels(16, {2, 2, 2});
  const auto expect_samples_unchanged = [&] {
    proto::Gamma gamma;
    gamma.set_srgb(true);
    EXPECT_THAT(DecodeSamples(directory.ReadContents("a.exr"), gamma),
                Pointwise(FloatNear(0.02), std::vector<float>(48, 2)));
  };
  for (int compression = 0; compression < Imf::NUM_COMPRESSION_METHODS; ++compression) {
    const Imf::Header header(window, window, 1, {0, 0}, 1, Imf::INCREASING_Y,
                             static_cast<Imf::Compression>(compression));
    for (const Imf::RgbaChannels channels : {Imf::WRITE_RGBA, Imf::WRITE_Y}) {
      {
        Imf::TiledRgbaOutputFile file(path.c_str(), header, channels, 4, 4, Imf::ONE_LEVEL);
        file.setFrameBuffer(Imf::ComputeBasePointer(pixels.data(), window), 1, 4);
        file.writeTile(0, 0);
      }
      expect_samples_unchanged();
    }
  }
}

TEST(Texture, PreservesExrPixelPositions) {
  const TempDirectory directory;
  const std::string path = directory / "a.exr";
  const Imath::Box2i window({-7, 20}, {-3, 22});
  std::vector<Imf::Rgba> pixels;
  std::vector<float> expected;
  for (float i = 0; pixels.size() < 15; ++i) {
    pixels.emplace_back(i, -i, 0.5);
    expected.insert(expected.end(), {i, -i, 0.5});
  }
  const Imf::Header header({{0, 0}, {99, 99}}, window, 1, {0, 0}, 1, Imf::DECREASING_Y);
  {
    Imf::RgbaOutputFile file(path.c_str(), header);
    file.setFrameBuffer(Imf::ComputeBasePointer(pixels.data(), window), 1, 5);
    file.writePixels(3);
  }
  EXPECT_EQ(DecodeSamples(directory.ReadContents("a.exr")), expected);
  {
    Imf::TiledRgbaOutputFile file(path.c_str(), header, Imf::WRITE_RGB, 2, 2, Imf::MIPMAP_LEVELS);
    file.setFrameBuffer(Imf::ComputeBasePointer(pixels.data(), window), 1, 5);
    for (int level = 0; level < file.numLevels(); ++level) {
      file.writeTiles(0, file.numXTiles(level) - 1, 0, file.numYTiles(level) - 1, level);
    }
  }
  EXPECT_EQ(DecodeSamples(directory.ReadContents("a.exr")), expected);

  std::string oversized = directory.ReadContents("a.exr");
  oversized[oversized.find("dataWindow") + sizeof("dataWindow") + sizeof("box2i") + 4 + 15] = 0x3F;
  EXPECT_THAT(GetMessage(DecodeTexture(oversized).status()), HasSubstr("maximum height of 65536"));
}

TEST(Texture, ReportsCauseOfMalformedFile) {
  const auto get_error = [](const std::string& file) {
    return GetMessage(DecodeTexture(file).status());
  };
  const std::string png = EncodePng(8, PNG_COLOR_TYPE_GRAY, {1, 2});
  EXPECT_THAT(get_error(png.substr(0, 45)), HasSubstr("ends before its last pixel"));
  EXPECT_THAT(get_error(png.substr(0, 20) + "x" + png.substr(21)), HasSubstr("CRC"));
  EXPECT_THAT(get_error("P6 2 2 255 abc"), HasSubstr("ends before its last pixel"));
  EXPECT_THAT(get_error("P6 two"), HasSubstr("header is malformed"));
  EXPECT_THAT(get_error("P6 99999 99999 255 "), HasSubstr("limit"));
  EXPECT_THAT(get_error("\x76\x2F\x31\x01 and no more"), testing::Not(testing::IsEmpty()));
}

}  // namespace
}  // namespace tessera::test
