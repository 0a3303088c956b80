#include "common/image/reader/ppm_reader.h"

#include <absl/strings/ascii.h>

#include <algorithm>
#include <array>
#include <cstdint>
#include <cstdio>
#include <optional>
#include <streambuf>
#include <string>
#include <vector>

namespace tessera::image {
namespace {

absl::Status MakeTruncationError() {
  return InvalidArgumentError("the file ends before its last pixel");
}

// Tokenizes the text of a Netpbm file, and reads its binary rows. It uses the stream buffer
// directly, since std::istream constructs a sentry for each character.
class NetpbmInput {
 public:
  explicit NetpbmInput(std::streambuf& buffer) : buffer_(buffer) {
    const int64_t start_offset = GetOffset();
    end_offset_ = buffer_.pubseekoff(0, std::ios::end, std::ios::in);
    SeekTo(start_offset);
  }

  int64_t GetOffset() { return buffer_.pubseekoff(0, std::ios::cur, std::ios::in); }
  int64_t GetRemainingBytes() { return end_offset_ - GetOffset(); }
  void SeekTo(int64_t offset) { buffer_.pubseekpos(std::min(offset, end_offset_), std::ios::in); }

  // Both return EOF at the end of the file.
  int PeekByte() { return buffer_.sgetc(); }
  int ReadByte() { return buffer_.sbumpc(); }
  bool ReadBytes(std::string& bytes) {
    return buffer_.sgetn(bytes.data(), std::ssize(bytes)) == std::ssize(bytes);
  }

  // Does not consume the line terminator.
  void SkipComment() {
    if (PeekByte() != '#') return;
    for (int byte = '#'; byte != '\r' && byte != '\n' && byte != EOF;) byte = buffer_.snextc();
  }

  void SkipWhitespaceAndComments() {
    for (SkipComment(); absl::ascii_isspace(PeekByte()); SkipComment()) ReadByte();
  }

  // Skips whitespace and comments, and reads a decimal integer of at most `max_digits` digits.
  // Returns nullopt if there is no digit, or if the integer exceeds 32 bits; in the second case the
  // input is left before a digit.
  std::optional<uint32_t> ReadInteger(size_t max_digits = SIZE_MAX) {
    SkipWhitespaceAndComments();
    uint64_t value = 0;
    size_t digit_count = 0;
    for (; digit_count < max_digits && absl::ascii_isdigit(PeekByte()); ++digit_count) {
      value = 10 * value + (PeekByte() - '0');
      if (value > UINT32_MAX) return std::nullopt;
      ReadByte();
    }
    return digit_count > 0 ? std::optional<uint32_t>(value) : std::nullopt;
  }

 private:
  std::streambuf& buffer_;
  int64_t end_offset_ = 0;
};

class PpmReader : public ImageReader {
 public:
  explicit PpmReader(std::istream& file) : input_(*file.rdbuf()) {}

  bool is_8_bit() const override { return maxval_ == UINT8_MAX; }

  absl::StatusOr<Bitmap> ReadCompactRows(int first_row, int row_count) override {
    // Checked before allocating, so that a truncated file with a large declared size fails early.
    const int remaining_row_count = first_row + row_count - next_row_;
    if (input_.GetRemainingBytes() / GetRowBytes() < remaining_row_count) {
      return MakeTruncationError();
    }
    if (!is_ascii_) {
      input_.SeekTo(input_.GetOffset() + (first_row - next_row_) * GetRowBytes());
      next_row_ = first_row;
    }
    std::vector<uint32_t> samples(channel_count_ * width());
    while (next_row_ < first_row) RETURN_IF_ERROR(ReadNextRow(samples));

    Bitmap bitmap = {static_cast<int>(width()), row_count};
    bitmap.rgba8.reserve(is_8_bit() ? width() * row_count : 0);
    bitmap.rgb.reserve(is_8_bit() ? 0 : 3 * width() * row_count);
    for (int y = 0; y < row_count; ++y) {
      RETURN_IF_ERROR(ReadNextRow(samples));
      AppendRow(samples, bitmap);
    }
    return bitmap;
  }

 protected:
  absl::Status ReadHeader() override {
    input_.ReadByte();  // 'P'
    const int variant = input_.ReadByte();
    is_ascii_ = variant <= '3';
    is_bilevel_ = variant == '1' || variant == '4';
    channel_count_ = variant == '3' || variant == '6' ? 3 : 1;
    const std::optional<uint32_t> column_count = input_.ReadInteger();
    const std::optional<uint32_t> row_count = input_.ReadInteger();
    const std::optional<uint32_t> maxval = is_bilevel_ ? 1 : input_.ReadInteger();
    const bool has_delimiter = absl::ascii_isspace(input_.PeekByte()) || input_.PeekByte() == '#';
    if (!column_count || !row_count || !maxval || !has_delimiter) {
      return InvalidArgumentError("the header is malformed");
    }
    if (*maxval < 1 || *maxval > UINT16_MAX) {
      return InvalidArgumentError("the header is malformed: maxval {} is not from 1 to {}", *maxval,
                                  UINT16_MAX);
    }
    maxval_ = *maxval;
    SetSize(*column_count, *row_count);
    if (!is_ascii_ && width() > 0) SkipRasterDelimiter();
    return absl::OkStatus();
  }

 private:
  void AppendRow(const std::vector<uint32_t>& samples, Bitmap& bitmap) const {
    const int channel_stride = channel_count_ == 1 ? 0 : 1;
    for (size_t i = 0; i < samples.size(); i += channel_count_) {
      const std::array color = {samples[i], samples[i + channel_stride],
                                samples[i + 2 * channel_stride]};
      if (is_8_bit()) {
        bitmap.rgba8.push_back(color[0] | color[1] << 8 | color[2] << 16 | 0xFF000000);
        continue;
      }
      for (const uint32_t sample : color) {
        // In a PBM, 1 is black.
        bitmap.rgb.push_back(static_cast<float>(is_bilevel_ ? 1 - sample : sample) / maxval_);
      }
    }
  }

  int GetSampleBytes() const { return maxval_ > UINT8_MAX && !is_ascii_ ? 2 : 1; }

  // Exact for a binary file, and a lower bound for an ASCII one.
  int64_t GetRowBytes() const {
    return is_bilevel_ && !is_ascii_ ? (width() + 7) / 8
                                     : channel_count_ * GetSampleBytes() * width();
  }

  // One whitespace byte precedes a binary raster. Writers disagree on how that combines with a
  // comment or with CRLF, and samples can resemble either, so the file size decides.
  void SkipRasterDelimiter() {
    const int64_t start_offset = input_.GetOffset();
    if (ConsumeTrailingComments(GetExcessBytes())) return;
    input_.SeekTo(start_offset);
    input_.SkipComment();
    const bool allows_crlf = GetExcessBytes() >= 2;
    if (input_.ReadByte() == '\r' && allows_crlf && input_.PeekByte() == '\n') input_.ReadByte();
  }

  // Returns the number of remaining bytes beyond the size of the raster, or 0 if there are none.
  int64_t GetExcessBytes() {
    const int64_t remaining_bytes = input_.GetRemainingBytes();
    if (remaining_bytes / GetRowBytes() < height()) return 0;
    return remaining_bytes - GetRowBytes() * height();
  }

  // Returns whether the next `byte_count` bytes are whitespace and at least one comment, and end
  // with whitespace. The input position is unspecified if they are not.
  bool ConsumeTrailingComments(int64_t byte_count) {
    bool has_comment = false;
    bool is_in_comment = false;
    int byte = EOF;
    for (int64_t i = 0; i < byte_count; ++i) {
      byte = input_.ReadByte();
      if (byte == '#') has_comment = is_in_comment = true;
      if (byte == '\r' || byte == '\n') is_in_comment = false;
      if (!is_in_comment && !absl::ascii_isspace(byte)) return false;
    }
    return has_comment && absl::ascii_isspace(byte);
  }

  // Fills `samples` with row `next_row_`, and advances to the next row.
  absl::Status ReadNextRow(std::vector<uint32_t>& samples) {
    RETURN_IF_ERROR(is_ascii_ ? ReadAsciiRow(samples) : ReadBinaryRow(samples));
    const auto invalid =
        std::ranges::find_if(samples, [&](uint32_t sample) { return sample > maxval_; });
    if (invalid != samples.end()) {
      return InvalidArgumentError("sample {} of pixel ({}, {}) exceeds the header's maxval of {}",
                                  *invalid, (invalid - samples.begin()) / channel_count_, next_row_,
                                  maxval_);
    }
    ++next_row_;
    return absl::OkStatus();
  }

  absl::Status ReadAsciiRow(std::vector<uint32_t>& samples) {
    for (size_t i = 0; i < samples.size(); ++i) {
      const std::optional<uint32_t> sample = input_.ReadInteger(is_bilevel_ ? 1 : SIZE_MAX);
      if (!sample && input_.PeekByte() == EOF) return MakeTruncationError();
      if (!sample) {
        return InvalidArgumentError("a sample of pixel ({}, {}) is not an integer from 0 to {}",
                                    i / channel_count_, next_row_, maxval_);
      }
      samples[i] = *sample;
    }
    return absl::OkStatus();
  }

  absl::Status ReadBinaryRow(std::vector<uint32_t>& samples) {
    std::string row(GetRowBytes(), '\0');
    if (!input_.ReadBytes(row)) return MakeTruncationError();
    const auto get_byte = [&](size_t offset) { return static_cast<uint8_t>(row[offset]); };
    const bool is_16_bit = GetSampleBytes() == 2;
    for (size_t i = 0; i < samples.size(); ++i) {
      if (is_bilevel_) {
        samples[i] = get_byte(i / 8) >> (7 - i % 8) & 1;
      } else {
        samples[i] = is_16_bit ? get_byte(2 * i) << 8 | get_byte(2 * i + 1) : get_byte(i);
      }
    }
    return absl::OkStatus();
  }

  NetpbmInput input_;
  bool is_ascii_ = false;
  bool is_bilevel_ = false;
  int channel_count_ = 1;
  uint32_t maxval_ = 1;
  int next_row_ = 0;
};

}  // namespace

std::unique_ptr<ImageReader> MakePpmReader(std::istream& file) {
  return std::make_unique<PpmReader>(file);
}

}  // namespace tessera::image
