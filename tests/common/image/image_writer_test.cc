#include "common/image/image_writer.h"

#include <ImfRgbaFile.h>
#include <ImfStringAttribute.h>
#include <fmt/core.h>
#include <gtest/gtest.h>
#include <png.h>
#include <zlib.h>

#include <cstdint>
#include <random>
#include <string>
#include <vector>

#include "tests/common/image/encoded_image.h"
#include "tests/support/temp_directory.h"

namespace tessera::test {
namespace {

constexpr int kWidth = 37;
constexpr int kHeight = 41;

struct EncodedImage {
  image::PixelLayout layout;
  std::string pixels;
  std::string file;
};

// The first band is incompressible noise, and the others are gradients.
EncodedImage EncodeImage(proto::ImageFormat format) {
  proto::RenderSettings settings;
  settings.set_format(format);
  EncodedImage encoded = {image::PixelLayout(kWidth, kHeight, settings)};
  const auto writer =
      image::ImageWriter::Create({encoded.layout, "abc123"}, MakeStringSink(encoded.file));
  std::mt19937 random(1);  // NOLINT(bugprone-random-generator-seed)
  for (int band = 0; band < encoded.layout.band_count(); ++band) {
    std::string pixels(encoded.layout.GetByteCount(encoded.layout.GetBandRect(band)), '\0');
    for (size_t i = 0; i < pixels.size(); ++i) {
      pixels[i] = static_cast<char>(band == 0 ? random() : i / 50);
    }
    encoded.pixels += pixels;
    writer->WriteBand(band, encoded.layout.EncodeBand(pixels));
  }
  return encoded;
}

TEST(ImageWriter, WritesBinaryPpm) {
  const EncodedImage encoded = EncodeImage(proto::PPM);
  const auto format_file = [&](uint32_t crc) {
    return fmt::format("P6\n# tessera abc123 crc32 {:08x}\n37 41\n255\n{}", crc, encoded.pixels);
  };
  const std::string placeholder_file = format_file(0);
  EXPECT_EQ(encoded.file,
            format_file(crc32_z(0, reinterpret_cast<const Bytef*>(placeholder_file.data()),
                                placeholder_file.size())));
}

TEST(ImageWriter, WritesPngReadableByLibpng) {
  const EncodedImage encoded = EncodeImage(proto::PNG);
  png_image image = {.version = PNG_IMAGE_VERSION};
  ASSERT_TRUE(png_image_begin_read_from_memory(&image, encoded.file.data(), encoded.file.size()));
  EXPECT_EQ(image.format, PNG_FORMAT_RGB);
  std::string pixels(size_t{3} * image.width * image.height, '\0');
  ASSERT_TRUE(png_image_finish_read(&image, nullptr, pixels.data(), 0, nullptr));
  EXPECT_EQ(pixels, encoded.pixels);
  EXPECT_NE(encoded.file.find("abc123"), std::string::npos);
}

TEST(ImageWriter, WritesExrReadableByOpenExr) {
  const EncodedImage encoded = EncodeImage(proto::EXR);
  const TempDirectory directory;
  directory.WriteFile("a.exr", encoded.file);
  Imf::RgbaInputFile file((directory / "a.exr").c_str());
  EXPECT_TRUE(file.isComplete());
  EXPECT_EQ(file.compression(), Imf::ZIP_COMPRESSION);
  EXPECT_EQ(file.header().typedAttribute<Imf::StringAttribute>("tessera").value(), "abc123");

  std::vector<Imf::Rgba> pixels(size_t{kWidth} * kHeight);
  file.setFrameBuffer(pixels.data(), 1, kWidth);
  file.readPixels(0, kHeight - 1);
  std::string planar;
  for (int y = 0; y < kHeight; ++y) {
    for (const auto channel : {&Imf::Rgba::a, &Imf::Rgba::b, &Imf::Rgba::g, &Imf::Rgba::r}) {
      for (int x = 0; x < kWidth; ++x) {
        const uint16_t bits = (pixels[y * kWidth + x].*channel).bits();
        planar += {static_cast<char>(bits), static_cast<char>(bits >> 8)};
      }
    }
  }
  EXPECT_EQ(planar, encoded.pixels);
}

}  // namespace
}  // namespace tessera::test
