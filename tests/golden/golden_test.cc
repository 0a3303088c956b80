// Compares rendered pixels with recorded digests; see README.md in this directory.

#include <ImfChannelList.h>
#include <ImfFrameBuffer.h>
#include <ImfHeader.h>
#include <ImfInputFile.h>
#include <ImfRgbaFile.h>
#include <absl/strings/str_split.h>
#include <fmt/core.h>
#include <gtest/gtest.h>

#include <cmath>
#include <cstdlib>
#include <fstream>
#include <map>
#include <string>
#include <vector>

#include "common/base/renderer_revision.h"
#include "common/base/sha256.h"
#include "common/image/bitmap.h"
#include "common/system/file_io.h"
#include "tests/support/process.h"
#include "worker/device/cpu/isa_dispatch.h"

namespace tessera::test {
namespace {

constexpr const char* kDigestsPath = "tests/golden/digests.tsv";

using Row = std::vector<std::string>;

std::vector<Row> SplitRows(const std::string& text) {
  std::vector<Row> rows;
  for (const auto line : absl::StrSplit(text, '\n', absl::SkipEmpty())) {
    rows.push_back(absl::StrSplit(line, '\t'));
  }
  return rows;
}

std::string ReadSourceFile(const std::string& path) {
  return sys::ReadFile(GetSourceDirectory() / path, 1 << 20).value();
}

// Returns the name and the samples of every channel.
std::string DecodeExr(const std::string& path) {
  Imf::InputFile file(path.c_str());
  const Imath::Box2i window = file.header().dataWindow();
  const size_t pixel_count = (window.size().x + size_t{1}) * (window.size().y + 1);
  std::string bytes;
  for (auto channel = file.header().channels().begin(); channel != file.header().channels().end();
       ++channel) {
    std::string samples(pixel_count * sizeof(float), '\0');
    const Imf::PixelType type = channel.channel().type == Imf::UINT ? Imf::UINT : Imf::FLOAT;
    Imf::FrameBuffer buffer;
    buffer.insert(channel.name(), Imf::Slice::Make(type, samples.data(), window));
    file.setFrameBuffer(buffer);
    file.readPixels(window.min.y, window.max.y);
    bytes += channel.name() + samples;
  }
  return bytes;
}

// Returns the digest of the pixels of all images that `arguments` make. Metadata is left out.
std::string RenderPixelDigest(const std::string& arguments, std::string_view isa_name) {
  const TempDirectory directory;
  Command command = {"tessera", "render", "--size", "161x91", "--simd", std::string(isa_name)};
  for (const auto argument : absl::StrSplit(arguments, ' ')) {
    const std::filesystem::path input = GetSourceDirectory() / std::string(argument);
    command.push_back(exists(input) ? input.string() : std::string(argument));
  }
  const ProcessResult result = RunCommand(directory, command);
  EXPECT_EQ(result.exit_code, 0) << arguments << "\n" << result.err;
  EXPECT_FALSE(directory.ListFiles().empty()) << arguments;
  Sha256Hasher hasher;
  for (const std::string& name : directory.ListFiles()) {
    if (name.ends_with(".exr")) {
      hasher.Update(DecodeExr(directory / name));
    } else {
      const image::Bitmap bitmap = image::ReadBitmap(directory.ReadContents(name)).value();
      for (const std::vector<float>& samples : {bitmap.rgb, bitmap.alpha}) {
        hasher.Update(
            {reinterpret_cast<const char*>(samples.data()), samples.size() * sizeof(float)});
      }
    }
  }
  return hasher.Finish();
}

TEST(Golden, MatchesRecordedDigestsOnEveryIsa) {
  for (const device::SimdIsa& isa : device::ListSupportedIsas()) {
    std::string actual;
    for (const Row& row : SplitRows(ReadSourceFile("tests/golden/cases.tsv"))) {
      actual += fmt::format("{}\t{}\t{}\n", kRendererRevision, row.at(0),
                            RenderPixelDigest(row.at(1), isa.name));
    }
    // NOLINTNEXTLINE(concurrency-mt-unsafe): no thread sets the environment.
    if (std::getenv("TESSERA_RECORD_GOLDEN") != nullptr &&
        isa.name == device::ListSupportedIsas()[0].name) {
      std::ofstream(GetSourceDirectory() / kDigestsPath) << actual;
    }
    EXPECT_EQ(actual, ReadSourceFile(kDigestsPath)) << "with --simd " << isa.name;
  }
}

TEST(Gallery, PathTracedScenesHaveOnlyFinitePixels) {
  for (const char* const name :
       {"baubles", "bearing", "billiards", "cornell", "marbles", "perfume", "room"}) {
    const TempDirectory directory;
    const ProcessResult result = RunCommand(
        directory,
        {"tessera", "render", GetSourceDirectory() / "scenes" / fmt::format("{}.gml", name), "-D",
         "DAYLIGHT", "--size", "64x36", "--samples", "16", "--float", "-o", "a.exr"});
    ASSERT_EQ(result.exit_code, 0) << result.err;
    Imf::RgbaInputFile file((directory / "a.exr").c_str());
    std::vector<Imf::Rgba> pixels(64 * 36);
    file.setFrameBuffer(pixels.data(), 1, 64);
    file.readPixels(0, 35);
    double sum = 0;
    for (const Imf::Rgba& pixel : pixels) sum += pixel.r + pixel.g + pixel.b;
    EXPECT_TRUE(std::isfinite(sum) && sum > 0) << name << " has a sum of " << sum;
  }
}

TEST(Golden, RevisionChangesWheneverDigestChanges) {
  if (!exists(GetSourceDirectory() / ".git")) GTEST_SKIP() << "the sources have no git history";
  const ProcessResult history =
      RunCommand(TempDirectory(), {"git", "-C", GetSourceDirectory(), "log", "--patch",
                                   "--format=", "--output-indicator-new=\t", "--", kDigestsPath});
  ASSERT_EQ(history.exit_code, 0) << history.err;
  std::map<std::pair<std::string, std::string>, std::string> current_digests;
  for (const Row& row : SplitRows(ReadSourceFile(kDigestsPath))) {
    current_digests[{row.at(0), row.at(1)}] = row.at(2);
  }
  for (const Row& row : SplitRows(history.out)) {
    if (row.size() != 4 || !row[0].empty()) continue;  // It is not an added line.
    const auto current = current_digests.find({row[1], row[2]});
    EXPECT_TRUE(current == current_digests.end() || current->second == row[3])
        << "the digest of " << row[2] << " has changed within revision " << row[1]
        << "; increment kRendererRevision";
  }
}

}  // namespace
}  // namespace tessera::test
