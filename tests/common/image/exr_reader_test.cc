#include <ImfChannelList.h>
#include <ImfFrameBuffer.h>
#include <ImfHeader.h>
#include <ImfMultiPartOutputFile.h>
#include <ImfOutputPart.h>
#include <ImfPartType.h>
#include <ImfRgbaFile.h>
#include <ImfStdIO.h>
#include <gmock/gmock.h>

#include <cstdint>
#include <limits>
#include <map>
#include <string>
#include <vector>

#include "common/image/bitmap.h"
#include "common/image/reader/exr_reader.h"
#include "common/system/file_io.h"
#include "tests/support/temp_directory.h"

namespace tessera::test {
namespace {

using testing::ElementsAre;
using testing::FloatNear;
using testing::HasSubstr;
using testing::Pointwise;

// The samples of one row, by channel name.
using Channels = std::map<std::string, std::vector<float>>;

std::string EncodeParts(const std::vector<Channels>& parts, Imf::PixelType type = Imf::FLOAT,
                        Imf::Compression compression = Imf::ZIP_COMPRESSION) {
  std::vector<Imf::Header> headers;
  for (const Channels& channels : parts) {
    Imf::Header header(static_cast<int>(channels.begin()->second.size()), 1);
    header.setName(std::to_string(headers.size()));
    header.setType(Imf::SCANLINEIMAGE);
    header.compression() = compression;
    for (const auto& [name, samples] : channels) header.channels().insert(name, Imf::Channel(type));
    headers.push_back(header);
  }
  Imf::StdOSStream stream;
  {
    Imf::MultiPartOutputFile file(stream, headers.data(), static_cast<int>(headers.size()));
    for (int index = 0; index < file.parts(); ++index) {
      Imf::FrameBuffer frame_buffer;
      std::vector<std::vector<uint32_t>> integer_rows;
      for (const auto& [name, samples] : parts[index]) {
        const void* data = samples.data();
        if (type == Imf::UINT) {
          data = integer_rows.emplace_back(samples.begin(), samples.end()).data();
        }
        frame_buffer.insert(name, Imf::Slice::Make(type, data, headers[index].dataWindow()));
      }
      Imf::OutputPart part(file, index);
      part.setFrameBuffer(frame_buffer);
      part.writePixels(1);
    }
  }
  return stream.str();
}

std::vector<float> ReadSamples(const std::string& file) {
  const absl::StatusOr<image::Bitmap> bitmap = image::ReadBitmap(file);
  EXPECT_TRUE(bitmap.ok()) << bitmap.status();
  return bitmap.ok() ? bitmap->rgb : std::vector<float>();
}

// Encodes one pixel, in which the channels have the values 1, 2, 3 and so on.
std::string EncodeNumberedChannels(const std::vector<std::string>& names) {
  Channels channels;
  float value = 0;
  for (const std::string& name : names) channels[name] = {++value};
  return EncodeParts({channels});
}

std::vector<float> ReadNumberedChannels(const std::vector<std::string>& names) {
  return ReadSamples(EncodeNumberedChannels(names));
}

std::string GetReadError(const std::vector<std::string>& names) {
  return GetMessage(image::ReadBitmap(EncodeNumberedChannels(names)).status());
}

TEST(ExrReader, ReadsSingleChannelAsGrayInFullPrecision) {
  for (const char* name : {"Y", "R", "G", "B", "A", "Z", "y", "height", "mask.Y", "depth.Z"}) {
    EXPECT_THAT(ReadSamples(EncodeParts({{{name, {100'000.5F}}}})),
                ElementsAre(100'000.5F, 100'000.5F, 100'000.5F))
        << name;
  }
}

TEST(ExrReader, ReadsTwoChannels) {
  for (const char* name : {"Y", "R", "Z"}) {
    EXPECT_THAT(ReadNumberedChannels({"A", name}), ElementsAre(2, 2, 2)) << name;
  }
  EXPECT_THAT(ReadNumberedChannels({"R", "G"}), ElementsAre(1, 2, 0));
  EXPECT_THAT(ReadNumberedChannels({"G", "B"}), ElementsAre(0, 1, 2));
}

TEST(ExrReader, ReadsUnsignedChannels) {
  EXPECT_THAT(ReadSamples(EncodeParts({{{"R", {1}}, {"G", {0}}, {"B", {70'000}}}}, Imf::UINT)),
              ElementsAre(1, 0, 70'000));
}

TEST(ExrReader, SelectsColorLayer) {
  const std::vector<std::vector<std::string>> channel_lists = {
      {"r", "g", "b", "a"},
      {"Red", "Green", "Blue"},
      {"R", "G", "B", "beauty.R", "beauty.G", "beauty.B"},
      {"ViewLayer.Combined.R", "ViewLayer.Combined.G", "ViewLayer.Combined.B",
       "ViewLayer.Combined.A", "ViewLayer.AO.R", "ViewLayer.AO.G", "ViewLayer.AO.B",
       "ViewLayer.Depth.Z"},
      {"Composite.Combined.R", "Composite.Combined.G", "Composite.Combined.B", "A.Combined.R",
       "A.Combined.G", "A.Combined.B"},
      {"Beauty.red", "Beauty.green", "Beauty.blue", "albedo.R", "albedo.G", "albedo.B"},
      {"diffuse.R", "diffuse.G", "diffuse.B", "N.X", "N.Y", "N.Z", "mask.Y", "Z", "A"}};
  for (const std::vector<std::string>& names : channel_lists) {
    EXPECT_THAT(ReadNumberedChannels(names), ElementsAre(1, 2, 3)) << names.front();
  }
}

TEST(ExrReader, SelectsColorLayerAmongParts) {
  const Channels depth = {{"Z", {9}}};
  const Channels first = {{"R", {1}}, {"G", {2}}, {"B", {3}}};
  const Channels second = {{"R", {4}}, {"G", {5}}, {"B", {6}}};
  EXPECT_THAT(ReadSamples(EncodeParts({depth, first, second})), ElementsAre(1, 2, 3));
}

TEST(ExrReader, ListsLayersOrChannelsIfColorIsAmbiguous) {
  EXPECT_THAT(GetReadError({"a.R", "a.G", "a.B", "b\x1B.R", "b\x1B.G", "b\x1B.B"}),
              HasSubstr(R"(layers "a", "b\x1b")"));
  EXPECT_THAT(GetReadError({"U", "V"}), HasSubstr(R"(its channels are "U", "V")"));
  EXPECT_THAT(GetReadError({"N.X", "N.Y", "N.Z", "Z"}), HasSubstr("no R, G, B or Y channel"));
}

TEST(ExrReader, ConvertsSubsampledLuminanceChroma) {
  const Imath::Box2i window({-4, 6}, {3, 9});
  const std::vector<Imf::Rgba> pixels(32, {0.8F, 0.4F, 0.2F});
  Imf::StdOSStream stream;
  {
    Imf::RgbaOutputFile file(stream, Imf::Header(window, window), Imf::WRITE_YC);
    file.setFrameBuffer(Imf::ComputeBasePointer(pixels.data(), window), 1, 8);
    file.writePixels(4);
  }
  std::vector<float> expected;
  for (const Imf::Rgba& pixel : pixels) {
    expected.insert(expected.end(), {pixel.r, pixel.g, pixel.b});
  }
  EXPECT_THAT(ReadSamples(stream.str()), Pointwise(FloatNear(0.01), expected));
}

TEST(ExrReader, ConvertsLuminanceChromaAboveHalfRange) {
  EXPECT_THAT(ReadSamples(EncodeParts({{{"Y", {1e5}}, {"RY", {1}}, {"BY", {0}}}})),
              Pointwise(FloatNear(20), {2e5, 70'267.0, 1e5}));
}

TEST(ExrReader, ReplacesNonFiniteSamples) {
  using Limits = std::numeric_limits<float>;
  const auto read_pixel = [](float red, float green, float blue) {
    return ReadSamples(EncodeParts({{{"R", {red}}, {"G", {green}}, {"B", {blue}}}}));
  };
  EXPECT_THAT(read_pixel(Limits::infinity(), -Limits::infinity(), Limits::quiet_NaN()),
              ElementsAre(65'504, 0, 0));
  EXPECT_THAT(read_pixel(Limits::infinity(), 1e6, -2), ElementsAre(1e6, 1e6, -2));
  EXPECT_THAT(read_pixel(Limits::max(), Limits::lowest(), 1), ElementsAre(1e30F, -1e30F, 1));

  std::vector<float> expected(48, 0.5);
  expected[15] = expected[16] = expected[17] = 65'504;
  EXPECT_EQ(
      ReadSamples(sys::ReadFile(GetSourceDirectory() / "tests/regressions/infinite_texel.exr", 4096)
                      .value()),
      expected);
}

TEST(ExrReader, DetectsDwaCompression) {
  const auto encode_file = [](Imf::Compression compression) {
    return EncodeParts({{{"Y", {1}}}}, Imf::FLOAT, compression);
  };
  EXPECT_TRUE(image::IsDwaCompressedExr(encode_file(Imf::DWAA_COMPRESSION)));
  EXPECT_TRUE(image::IsDwaCompressedExr(encode_file(Imf::DWAB_COMPRESSION)));
  EXPECT_FALSE(image::IsDwaCompressedExr(encode_file(Imf::PIZ_COMPRESSION)));
  EXPECT_FALSE(image::IsDwaCompressedExr("P2 1 1 1 1"));
}

}  // namespace
}  // namespace tessera::test
