#include "common/image/codec/image_validation.h"

#include <algorithm>
#include <cstdint>
#include <fstream>
#include <memory>
#include <string_view>
#include <system_error>

#include "common/image/codec/checksum.h"
#include "common/image/codec/image_verification.h"
#include "common/image/format.h"
#include "common/image/image_reader.h"

namespace tessera::image {
namespace {

namespace fs = std::filesystem;
using namespace std::string_view_literals;

constexpr size_t kDigestLength = 64;
constexpr size_t kNotFound = std::string_view::npos;

bool IsHexDigit(char c) { return (c >= '0' && c <= '9') || (c >= 'a' && c <= 'f'); }

// Returns the offset after `marker`, if `header` has it at `offset`.
size_t MatchMarker(std::string_view header, size_t offset, std::string_view marker) {
  const bool matches = offset <= header.size() && header.substr(offset).starts_with(marker);
  return matches ? offset + marker.size() : kNotFound;
}

size_t FindPpmDigest(std::string_view header) {
  const size_t offset = MatchMarker(header, 2, "\n# tessera ");
  if (offset == kNotFound) return kNotFound;
  // Distinguishes a partly corrupt digest from a user's comment that starts with the same word.
  const bool is_digest =
      std::ranges::count_if(header.substr(offset, 8), IsHexDigit) == 8 ||
      MatchMarker(header, offset + kDigestLength, kPpmChecksumPrefix) != kNotFound;
  return is_digest ? offset : kNotFound;
}

// Image editors and compositors copy metadata into the files that they save. Such a file is the
// user's, so this and FindExrDigest also require the order in which Tessera writes a header.
size_t FindPngDigest(std::string_view header) {
  constexpr size_t kSecondChunkOffset = 33;
  return MatchMarker(header, kSecondChunkOffset, "\0\0\0\x48tEXttessera\0"sv);
}

size_t FindExrDigest(std::string_view header) {
  constexpr std::string_view kMarker = "tessera\0string\0\x40\0\0\0"sv;
  const size_t offset = header.find(kMarker);
  if (offset == kNotFound) return kNotFound;
  // OpenEXR's C++ library sorts attributes by name, which puts these two after the digest.
  const bool is_unsorted =
      header.find("type\0string\0"sv) < offset || header.find("worldToNDC\0m44f\0"sv) < offset;
  return is_unsorted ? offset + kMarker.size() : kNotFound;
}

// Keeps one descriptor, so that the digest and the verification describe the same file.
class ImageFile {
 public:
  explicit ImageFile(const fs::path& path) {
    if (std::error_code error; !fs::is_regular_file(path, error)) return;
    // Covers every field that is read here. Only an EXR's manifests come later.
    constexpr size_t kMaxHeaderSize = 4096;
    stream_.open(path, std::ios::binary);
    header_.resize(kMaxHeaderSize);
    header_.resize(stream_.read(header_.data(), kMaxHeaderSize).gcount());
    format_ = DetectFormatFromSignature(header_).value_or(proto::FORMAT_UNSPECIFIED);
    if (format_ == proto::PPM) digest_offset_ = FindPpmDigest(header_);
    if (format_ == proto::PNG) digest_offset_ = FindPngDigest(header_);
    if (format_ == proto::EXR) digest_offset_ = FindExrDigest(header_);
  }

  std::string GetDigest() const {
    if (digest_offset_ == kNotFound) return "";
    std::string digest = header_.substr(digest_offset_, kDigestLength);
    digest.resize(kDigestLength);
    std::ranges::replace_if(digest, [](char c) { return !IsHexDigit(c); }, '?');
    return digest;
  }

  bool IsPathTracedExr() const {
    return format_ == proto::EXR &&
           header_.find("tessera/integrator\0string\0\x04\0\0\0path"sv) != kNotFound;
  }

  Rect ReadBounds() {
    if (digest_offset_ == kNotFound) return {};
    const absl::StatusOr<std::unique_ptr<ImageReader>> reader = ImageReader::Open(RewindStream());
    if (!reader.ok() || std::max((*reader)->width(), (*reader)->height()) > INT32_MAX) return {};
    return {0, 0, static_cast<int>((*reader)->width()), static_cast<int>((*reader)->height())};
  }

  bool VerifyContents() {
    if (digest_offset_ == kNotFound || GetDigest().find('?') != kNotFound) return false;
    if (format_ == proto::PNG) return VerifyPngChunks(RewindStream());
    const size_t digest_end = digest_offset_ + kDigestLength;
    const size_t checksum_offset =
        format_ == proto::PPM
            ? MatchMarker(header_, digest_end, kPpmChecksumPrefix)
            : MatchMarker(header_, header_.find(kExrChecksumPrefix), kExrChecksumPrefix);
    if (checksum_offset != kNotFound) {
      return VerifyEmbeddedChecksum(RewindStream(), checksum_offset);
    }
    if (format_ == proto::EXR) return VerifyLegacyExr(RewindStream(), header_);
    const Rect bounds = ReadBounds();
    return VerifyLegacyPpm(RewindStream(), header_, digest_end, bounds);
  }

 private:
  std::istream& RewindStream() {
    stream_.clear();
    return stream_.seekg(0);
  }

  std::ifstream stream_;
  std::string header_;
  proto::ImageFormat format_ = proto::FORMAT_UNSPECIFIED;
  size_t digest_offset_ = kNotFound;
};

}  // namespace

ImageFileInfo InspectImageFile(const fs::path& path) {
  ImageFile file(path);
  return {file.GetDigest(), file.VerifyContents()};
}

std::string ReadImageDigest(const fs::path& path) { return ImageFile(path).GetDigest(); }

bool IsPathTracedExr(const fs::path& path) { return ImageFile(path).IsPathTracedExr(); }

Rect ReadImageBounds(const fs::path& path) { return ImageFile(path).ReadBounds(); }

bool IsCompleteImageFile(const fs::path& path, const std::string& digest) {
  ImageFile file(path);
  return file.GetDigest() == digest && file.VerifyContents();
}

}  // namespace tessera::image
