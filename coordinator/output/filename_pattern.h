// Validates and expands output file names, without accessing the file system. The checks that need
// it are in output_path_resolver.h.
#pragma once

#include <cstdint>
#include <optional>
#include <string>
#include <utility>
#include <vector>

#include "common/base/status.h"
#include "proto/render_settings.pb.h"

namespace tessera::output {

// Rejects a name that is absolute, or has a component that starts with a dot. A leading "./" is
// allowed.
absl::Status CheckRelativeName(const std::string& name);

// Rejects the extension of an image or video format that Tessera does not write, such as .jpg.
absl::Status CheckSupportedExtension(const std::string& name);

// Applies both checks to a name that a scene passes to `render`.
absl::Status ValidateOutputName(const std::string& name);

// Also rejects the extension of a supported format other than `format`.
absl::Status CheckExtensionMatchesFormat(const std::string& name, proto::ImageFormat format);

// Replaces the extension if it is that of any image or video format, and otherwise appends one.
std::string ReplaceImageExtension(const std::string& name, proto::ImageFormat format);

// A name with placeholders: {name} for the stem of the scene's file name and, in the last path
// component only, #### or %04d for a number.
class FilenamePattern {
 public:
  static FilenamePattern Parse(const std::string& text);
  // Returns a pattern that has no placeholders, whatever characters `text` contains.
  static FilenamePattern FromLiteral(const std::string& text) {
    return FilenamePattern({{kText, text}});
  }

  bool has_stem() const;
  bool has_number() const;
  // Returns a copy with .#### before the extension, unless has_number() is already true.
  FilenamePattern WithNumberPlaceholder() const;

  std::string Expand(const std::string& stem, int64_t number) const;
  // Returns the number for which Expand(stem, number) equals `expanded`, if there is one.
  std::optional<int64_t> MatchNumber(const std::string& stem, const std::string& expanded) const;
  // Returns a few substrings of `expanded`, which include every stem that expands to it with some
  // number. Requires has_stem().
  std::vector<std::string> ListCandidateStems(const std::string& expanded) const;

 private:
  enum SegmentType : uint8_t { kText, kStem, kNumber };
  struct Segment {
    SegmentType type;
    std::string text;
    size_t digit_count = 0;
  };

  explicit FilenamePattern(std::vector<Segment> segments) : segments_(std::move(segments)) {}

  std::vector<Segment> segments_;  // the first and the last are text, which may be empty
};

}  // namespace tessera::output
