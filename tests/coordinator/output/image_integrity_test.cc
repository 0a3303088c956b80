#include <gtest/gtest.h>
#include <sys/stat.h>

#include <algorithm>
#include <array>
#include <filesystem>
#include <string>

#include "common/base/sha256.h"
#include "common/image/codec/image_validation.h"
#include "common/image/image_writer.h"
#include "common/system/file_io.h"
#include "coordinator/preview/thumbnail.h"
#include "tests/common/image/encoded_image.h"
#include "tests/support/temp_directory.h"

namespace tessera::test {
namespace {

using namespace std::string_literals;

struct FileVariant {
  const char* file_name;
  proto::ImageFormat format;
  bool is_ascii = false;
  bool is_uncompressed = false;
};

constexpr auto kFileVariants =
    std::to_array<FileVariant>({{"binary.ppm", proto::PPM},
                                {"ascii.ppm", proto::PPM, true},
                                {"rgb.png", proto::PNG},
                                {"zip.exr", proto::EXR},
                                {"uncompressed.exr", proto::EXR, false, true}});

std::string EncodeImage(const FileVariant& variant, int width = 3, int height = 18) {
  proto::RenderSettings settings;
  settings.set_format(variant.format);
  settings.set_ascii_ppm(variant.is_ascii);
  settings.set_uncompressed(variant.is_uncompressed);
  const image::PixelLayout layout(width, height, settings);
  return EncodeBands({layout, ComputeSha256("scene")}, layout.band_count());
}

// The fixtures were written by Tessera 0.1.0.
std::string ReadLegacyImage(const std::string& file_name) {
  return sys::ReadFile(GetSourceDirectory() / "tests/fixtures/v0.1.0/small_images" / file_name,
                       1 << 20)
      .value();
}

class ImageIntegrity : public testing::Test {
 protected:
  image::ImageFileInfo InspectBytes(const std::string& bytes) const {
    std::filesystem::remove(path_);
    directory_.WriteFile("image", bytes);
    return image::InspectImageFile(path_);
  }

  void ExpectResizingIsDetected(const std::string& file) const {
    for (size_t size = 0; size < file.size(); ++size) {
      ASSERT_FALSE(InspectBytes(file.substr(0, size)).is_intact) << "truncated to " << size;
    }
    for (const std::string& suffix : {"\0"s, "\n"s, "7"s, file}) {
      EXPECT_FALSE(InspectBytes(file + suffix).is_intact) << suffix.size() << " bytes appended";
    }
  }

  TempDirectory directory_;
  std::string path_ = directory_ / "image";
};

TEST_F(ImageIntegrity, AcceptsUnchangedFiles) {
  for (const FileVariant& variant : kFileVariants) {
    SCOPED_TRACE(variant.file_name);
    const image::ImageFileInfo info = InspectBytes(EncodeImage(variant, 300, 200));
    EXPECT_TRUE(info.is_intact);
    EXPECT_EQ(info.digest, ComputeSha256("scene"));
    EXPECT_EQ(image::ReadImageDigest(path_), ComputeSha256("scene"));
    EXPECT_EQ(image::ReadImageBounds(path_), (image::Rect{0, 0, 300, 200}));
    EXPECT_TRUE(image::IsCompleteImageFile(path_, ComputeSha256("scene")));
    EXPECT_FALSE(image::IsCompleteImageFile(path_, ComputeSha256("another scene")));
    const absl::StatusOr<preview::Thumbnail> thumbnail = preview::Thumbnail::FromFile(path_, {});
    ASSERT_TRUE(thumbnail.ok());
    EXPECT_FALSE(thumbnail->HasGapsAbove(200));
  }
}

TEST_F(ImageIntegrity, DetectsCorruptionAtEveryOffset) {
  for (const FileVariant& variant : kFileVariants) {
    SCOPED_TRACE(variant.file_name);
    const std::string file = EncodeImage(variant);
    for (size_t offset = 0; offset < file.size(); ++offset) {
      std::string flipped = file;
      flipped[offset] ^= 1 << offset % 8;
      ASSERT_FALSE(InspectBytes(flipped).is_intact) << "flipped at " << offset;
      std::string zeroed = file;
      std::fill_n(&zeroed[offset], std::min<size_t>(40, file.size() - offset), '\0');
      ASSERT_EQ(InspectBytes(zeroed).is_intact, zeroed == file) << "zeroed at " << offset;
    }
  }
}

TEST_F(ImageIntegrity, DetectsTruncatedAndAppendedBytes) {
  for (const FileVariant& variant : kFileVariants) {
    SCOPED_TRACE(variant.file_name);
    ExpectResizingIsDetected(EncodeImage(variant));
    ExpectResizingIsDetected(ReadLegacyImage(variant.file_name));
  }
}

TEST_F(ImageIntegrity, RejectsCorruptChecksumFieldAsLegacyHeader) {
  for (const FileVariant& variant : kFileVariants) {
    if (variant.format == proto::PNG) continue;
    const std::string file = EncodeImage(variant);
    const size_t name_offset = file.find(variant.format == proto::PPM ? " crc32" : "tessera/crc32");
    for (const char replacement : {'\0', '\n', '#', 'x'}) {
      std::string corrupt = file;
      corrupt.at(name_offset) = replacement;
      const image::ImageFileInfo info = InspectBytes(corrupt);
      EXPECT_FALSE(info.is_intact) << variant.file_name;
      EXPECT_EQ(info.digest, ComputeSha256("scene")) << variant.file_name;
    }
  }
}

TEST_F(ImageIntegrity, RecognizesFileWithCorruptDigest) {
  for (const FileVariant& variant : kFileVariants) {
    const std::string file = EncodeImage(variant);
    const size_t offset = file.find(ComputeSha256("scene"));
    EXPECT_EQ(InspectBytes(std::string(file).replace(offset, 4, 4, '\0')).digest,
              "????" + ComputeSha256("scene").substr(4));
    EXPECT_EQ(InspectBytes(file.substr(0, offset + 60)).digest,
              ComputeSha256("scene").substr(0, 60) + "????");
  }
}

TEST_F(ImageIntegrity, AcceptsLegacyFiles) {
  for (const FileVariant& variant : kFileVariants) {
    SCOPED_TRACE(variant.file_name);
    const std::string file = ReadLegacyImage(variant.file_name);
    const image::ImageFileInfo info = InspectBytes(file);
    EXPECT_TRUE(info.is_intact);
    EXPECT_EQ(info.digest.size(), 64);
    EXPECT_NE(file.find(info.digest), std::string::npos);
    const image::Rect bounds =
        variant.is_uncompressed ? image::Rect{0, 0, 3, 4} : image::Rect{0, 0, 6, 18};
    EXPECT_EQ(image::ReadImageBounds(path_), bounds);
    const absl::StatusOr<preview::Thumbnail> thumbnail = preview::Thumbnail::FromFile(path_, {});
    ASSERT_TRUE(thumbnail.ok());
    EXPECT_FALSE(thumbnail->HasGapsAbove(bounds.height));
  }
}

TEST_F(ImageIntegrity, DetectsZeroedPixelDataInLegacyFiles) {
  for (const char* file_name : {"ascii.ppm", "rgb.png", "zip.exr"}) {
    std::string file = ReadLegacyImage(file_name);
    file.replace(file.size() - 120, 8, 8, '\0');
    const image::ImageFileInfo info = InspectBytes(file);
    EXPECT_FALSE(info.is_intact) << file_name;
    EXPECT_EQ(info.digest.size(), 64) << file_name;
  }
}

TEST_F(ImageIntegrity, ReportsNoDigestForForeignFiles) {
  const std::string png = EncodeImage(kFileVariants[2]);
  const std::string physical_size_chunk =
      "\0\0\0\x09pHYs\0\0\x0B\x13\0\0\x0B\x13\x01\0\x9A\x9C\x18"s;
  for (const std::string& file :
       {""s, "text"s, "P6\n1 1\n255\nabc"s, "P6\n# tessera of a mosaic\n1 1\n255\nabc"s,
        // As an editor saves them, with the digest among its own metadata.
        png.substr(0, 33) + physical_size_chunk + png.substr(33),
        "\x76\x2F\x31\x01\x02\0\0\0tessera\0string\0\x40\0\0\0"s + ComputeSha256("scene") +
            "type\0string\0"s}) {
    const image::ImageFileInfo info = InspectBytes(file);
    EXPECT_EQ(info.digest, "");
    EXPECT_FALSE(info.is_intact);
    EXPECT_FALSE(image::IsCompleteImageFile(path_, ""));
  }
}

TEST_F(ImageIntegrity, DoesNotBlockOnSpecialFiles) {
  ASSERT_EQ(mkfifo(path_.c_str(), 0600), 0);
  for (const std::string& path : {path_, "/dev/zero"s, directory_ / "", directory_ / "missing"}) {
    EXPECT_EQ(image::ReadImageDigest(path), "") << path;
    EXPECT_FALSE(image::InspectImageFile(path).is_intact) << path;
  }
}

}  // namespace
}  // namespace tessera::test
