#include "coordinator/output/band_assembler.h"

#include <gtest/gtest.h>
#include <malloc.h>

#include <algorithm>
#include <random>
#include <string>
#include <vector>

#include "common/image/rect_proto.h"
#include "tests/common/image/encoded_image.h"

namespace tessera::test {
namespace {

// The data window has three bands, of 16, 16 and 8 rows.
image::ImageHeader MakeHeader(proto::ImageFormat format) {
  proto::RenderSettings settings;
  settings.set_format(format);
  image::RectToProto({3, 5, 20, 40}, *settings.mutable_region());
  return {image::PixelLayout(30, 50, settings), "abc123"};
}

// Returns the part of MakeBandPixels that is within `strip`, as a worker sends it.
std::string MakeStripBytes(const image::PixelLayout& layout, const image::Rect& strip) {
  const int band_index = layout.GetBandIndex(strip.y);
  const std::string band = MakeBandPixels(layout, band_index);
  if (layout.IsFullBand(strip)) return layout.EncodeBand(band);
  std::string bytes;
  for (int y = strip.y; y < strip.bottom(); ++y) {
    for (size_t i = 0; i < layout.channels().size(); ++i) {
      bytes += band.substr(layout.GetByteOffset(layout.GetBandRect(band_index), i, strip.x, y),
                           strip.width * layout.channels()[i].bytes_per_pixel());
    }
  }
  return bytes;
}

TEST(BandAssembler, OutputIsIndependentOfStripOrder) {
  std::vector<image::Rect> strips = {{3, 5, 7, 16},   {10, 5, 13, 4}, {10, 9, 13, 12},
                                     {3, 21, 20, 16}, {3, 37, 20, 1}, {3, 38, 20, 7}};
  std::mt19937 random(1);  // NOLINT(bugprone-random-generator-seed)
  for (const proto::ImageFormat format : {proto::PPM, proto::PNG, proto::EXR}) {
    const image::ImageHeader header = MakeHeader(format);
    const std::string expected = EncodeBands(header, 3);
    for (int iteration = 0; iteration < 20; ++iteration) {
      std::ranges::shuffle(strips, random);
      std::string file;
      output::BandAssembler assembler(header, MakeStringSink(file));
      for (const image::Rect& strip : strips) {
        EXPECT_FALSE(assembler.is_complete());
        assembler.AddStrip(strip, MakeStripBytes(header.layout, strip));
      }
      EXPECT_TRUE(assembler.is_complete());
      EXPECT_TRUE(file == expected) << "format " << format << ", iteration " << iteration;
    }
  }
}

TEST(BandAssembler, WritesBandOnlyAfterAllEarlierBands) {
  const image::ImageHeader header = MakeHeader(proto::PPM);
  std::string file;
  output::BandAssembler assembler(header, MakeStringSink(file));
  const auto add_strip = [&](const image::Rect& strip) {
    assembler.AddStrip(strip, MakeStripBytes(header.layout, strip));
  };
  add_strip({3, 21, 20, 16});
  add_strip({3, 5, 19, 16});
  EXPECT_EQ(assembler.written_rows(), 0);
  EXPECT_EQ(file, EncodeBands(header, 0));
  add_strip({22, 5, 1, 16});
  EXPECT_EQ(assembler.written_rows(), 32);
  EXPECT_EQ(file, EncodeBands(header, 2));
  add_strip({3, 37, 20, 8});
  EXPECT_EQ(assembler.written_rows(), 40);
}

TEST(BandAssembler, PartialBandsTakeMemoryOnlyForTheirPixels) {
  const auto get_allocated_bytes = [] { return mallinfo2().uordblks + mallinfo2().hblkhd; };
  proto::RenderSettings settings;
  settings.set_format(proto::PPM);
  const image::ImageHeader header = {image::PixelLayout(32768, 1024, settings), "abc123"};
  std::string file;
  output::BandAssembler assembler(header, MakeStringSink(file));
  const size_t initial_bytes = get_allocated_bytes();
  for (int band_index = 0; band_index < header.layout.band_count(); ++band_index) {
    const image::Rect strip = {0, band_index * image::kBandHeight, 16, image::kBandHeight};
    assembler.AddStrip(strip, std::string(header.layout.GetByteCount(strip), '\0'));
  }
  EXPECT_LT(get_allocated_bytes(),
            initial_bytes + header.layout.GetByteCount(header.layout.GetBandRect(0)));
}

}  // namespace
}  // namespace tessera::test
