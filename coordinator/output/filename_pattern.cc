#include "coordinator/output/filename_pattern.h"

#include <absl/strings/ascii.h>

#include <algorithm>
#include <array>
#include <charconv>
#include <filesystem>
#include <string_view>

#include "common/base/escape.h"
#include "common/image/format.h"

namespace tessera::output {
namespace {

namespace fs = std::filesystem;

constexpr auto kUnsupportedExtensions = std::to_array<std::string_view>(
    {// Images.
     ".apng", ".avif", ".bmp", ".cin", ".dds", ".dng", ".dpx", ".eps", ".gif", ".hdr", ".heic",
     ".heif", ".ico", ".j2k", ".jfif", ".jp2", ".jpe", ".jpeg", ".jpg", ".jxl", ".ktx", ".ktx2",
     ".pam", ".pbm", ".pcx", ".pdf", ".pfm", ".pgm", ".psd", ".qoi", ".rgbe", ".sgi", ".svg",
     ".tga", ".tif", ".tiff", ".tx", ".webp", ".xbm", ".xcf", ".xpm",
     // Videos.
     ".3gp", ".avi", ".flv", ".h264", ".hevc", ".m2ts", ".m4v", ".mjpeg", ".mkv", ".mov", ".mp4",
     ".mpeg", ".mpg", ".mts", ".mxf", ".ogv", ".webm", ".wmv", ".y4m"});

// Returns the entry of kUnsupportedExtensions that `name` ends with in any case, or an empty view.
std::string_view FindUnsupportedExtension(const std::string& name) {
  const std::string lowercase_name = absl::AsciiStrToLower(name);
  for (const std::string_view extension : kUnsupportedExtensions) {
    if (lowercase_name.ends_with(extension)) return extension;
  }
  return {};
}

}  // namespace

absl::Status CheckRelativeName(const std::string& name) {
  const auto make_error = [&](std::string_view reason) {
    return InvalidArgumentError("the image name \"{}\" {}; -o replaces it", name, reason);
  };
  const fs::path path = name;
  if (ContainsControlCharacter(name)) return make_error("has a control character");
  if (path.is_absolute()) return make_error("is absolute");
  if (!path.has_filename() || path.filename() == ".") return make_error("names no file");
  for (const fs::path& component : path) {
    if (component != "." && component.native().starts_with('.')) {
      return make_error("has a component that starts with a dot");
    }
  }
  return absl::OkStatus();
}

absl::Status CheckSupportedExtension(const std::string& name) {
  const std::string_view extension = FindUnsupportedExtension(name);
  if (extension.empty()) return absl::OkStatus();
  return InvalidArgumentError(
      "cannot write \"{}\": {} is not a supported image format; use .png, .exr or .ppm{}", name,
      extension, extension == ".mp4" || extension == ".webm" ? ", and --video for a video" : "");
}

absl::Status ValidateOutputName(const std::string& name) {
  RETURN_IF_ERROR(CheckRelativeName(name));
  return CheckSupportedExtension(name);
}

absl::Status CheckExtensionMatchesFormat(const std::string& name, proto::ImageFormat format) {
  RETURN_IF_ERROR(CheckSupportedExtension(name));
  if (image::DetectFormatFromName(name).value_or(format) == format) return absl::OkStatus();
  return InvalidArgumentError(
      "cannot write \"{}\": the job's image is in {} format, and renaming does not convert "
      "it; use that extension in -o",
      name, image::GetFileExtension(format));
}

std::string ReplaceImageExtension(const std::string& name, proto::ImageFormat format) {
  const std::optional<proto::ImageFormat> name_format = image::DetectFormatFromName(name);
  if (name_format == format) return name;
  const size_t extension_length = name_format ? image::GetFileExtension(*name_format).size()
                                              : FindUnsupportedExtension(name).size();
  return name.substr(0, name.size() - extension_length) + image::GetFileExtension(format);
}

FilenamePattern FilenamePattern::Parse(const std::string& text) {
  constexpr std::string_view kStemPlaceholder = "{name}";
  const size_t file_name_length = fs::path(text).filename().native().size();
  std::vector<Segment> segments = {{kText}};
  for (std::string_view remaining = text; !remaining.empty();) {
    const auto consume_placeholder = [&](const Segment& placeholder, size_t length) {
      segments.insert(segments.end(), {placeholder, {kText}});
      remaining.remove_prefix(length);
    };
    const size_t hash_count = std::min(remaining.find_first_not_of('#'), remaining.size());
    uint8_t digit_count = 0;
    const char* const specifier =
        std::from_chars(remaining.begin() + 1, remaining.end(), digit_count).ptr;
    const bool is_in_file_name = remaining.size() <= file_name_length;
    if (remaining.starts_with(kStemPlaceholder)) {
      consume_placeholder({kStem}, kStemPlaceholder.size());
    } else if (is_in_file_name && hash_count > 0) {
      consume_placeholder({kNumber, "", hash_count}, hash_count);
    } else if (is_in_file_name && remaining.front() == '%' && specifier != remaining.end() &&
               *specifier == 'd') {
      consume_placeholder({kNumber, "", digit_count}, specifier + 1 - remaining.begin());
    } else {
      segments.back().text += remaining.front();
      remaining.remove_prefix(1);
    }
  }
  return FilenamePattern(std::move(segments));
}

bool FilenamePattern::has_stem() const {
  return std::ranges::count(segments_, kStem, &Segment::type) > 0;
}

bool FilenamePattern::has_number() const {
  return std::ranges::count(segments_, kNumber, &Segment::type) > 0;
}

FilenamePattern FilenamePattern::WithNumberPlaceholder() const {
  if (has_number()) return *this;
  std::vector<Segment> segments = segments_;
  std::string& suffix = segments.back().text;
  const std::string extension = fs::path("stem" + suffix).extension();
  suffix.replace(suffix.size() - extension.size(), extension.size(), ".");
  segments.insert(segments.end(), {{kNumber, "", 4}, {kText, extension}});
  return FilenamePattern(std::move(segments));
}

std::string FilenamePattern::Expand(const std::string& stem, int64_t number) const {
  std::string name;
  for (const Segment& segment : segments_) {
    if (segment.type == kText) name += segment.text;
    if (segment.type == kStem) name += stem;
    if (segment.type == kNumber) name += fmt::format("{:0{}}", number, segment.digit_count);
  }
  return name;
}

std::optional<int64_t> FilenamePattern::MatchNumber(const std::string& stem,
                                                    const std::string& expanded) const {
  const FilenamePattern prefix(
      {segments_.begin(), std::ranges::find(segments_, kNumber, &Segment::type)});
  const size_t start = prefix.Expand(stem, 0).size();
  // Digits may follow the number, so each length is tried.
  for (size_t end = start + 1; end <= expanded.size(); ++end) {
    int64_t number = 0;
    std::from_chars(&expanded[start], &expanded[end], number);
    if (Expand(stem, number) == expanded) return number;
    if (!absl::ascii_isdigit(expanded[end])) break;
  }
  return std::nullopt;
}

std::vector<std::string> FilenamePattern::ListCandidateStems(const std::string& expanded) const {
  const FilenamePattern prefix(
      {segments_.begin(), std::ranges::find(segments_, kStem, &Segment::type)});
  const auto stem_count = static_cast<size_t>(std::ranges::count(segments_, kStem, &Segment::type));
  std::vector<std::string> stems;
  // The length of the number determines the offset and the length of the stem. A frame number or a
  // call index has at most 10 characters.
  for (int64_t number = 1; number <= 1'000'000'000; number *= 10) {
    const size_t length_without_stems = Expand("", number).size();
    if (length_without_stems >= expanded.size()) break;
    stems.push_back(expanded.substr(prefix.Expand("", number).size(),
                                    (expanded.size() - length_without_stems) / stem_count));
  }
  return stems;
}

}  // namespace tessera::output
