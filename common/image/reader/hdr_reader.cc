#include "common/image/reader/hdr_reader.h"

#include <algorithm>
#include <array>
#include <cmath>
#include <cstdint>
#include <cstdio>
#include <sstream>
#include <string>
#include <vector>

namespace tessera::image {
namespace {

using Rgbe = std::array<uint8_t, 4>;

class HdrReader : public ImageReader {
 public:
  explicit HdrReader(std::istream& file) : file_(file) {}

  bool is_linear() const override { return true; }

  absl::StatusOr<Bitmap> ReadCompactRows(int first_row, int row_count) override {
    Bitmap bitmap = {static_cast<int>(width()), row_count};
    bitmap.is_linear = true;
    // It grows by rows, so that a truncated file with a large declared size commits no memory.
    bitmap.rgb.reserve(3 * width() * row_count);
    std::vector<Rgbe> row(width());
    for (; next_row_ < first_row + row_count; ++next_row_) {
      const absl::Status status = ReadRow(row);
      if (is_truncated_) return InvalidArgumentError("the file ends before its last pixel");
      RETURN_IF_ERROR(status);
      if (next_row_ < first_row) continue;
      for (const Rgbe& pixel : row) {
        const float scale = pixel[3] == 0 ? 0 : std::ldexp(1.0F, pixel[3] - 136);
        for (int channel = 0; channel < 3; ++channel) {
          bitmap.rgb.push_back(std::min(pixel[channel] * scale, kMaxSampleMagnitude));
        }
      }
    }
    return bitmap;
  }

 protected:
  absl::Status ReadHeader() override {
    std::string line;
    while (std::getline(file_, line) && !line.empty() && line != "\r") {
      if (line.starts_with("FORMAT=") && line.find("32-bit_rle_rgbe") == std::string::npos) {
        return InvalidArgumentError("its FORMAT is not 32-bit_rle_rgbe");
      }
    }
    std::getline(file_, line);
    std::istringstream resolution(line);
    std::string y_axis;
    std::string x_axis;
    int row_count = 0;
    int column_count = 0;
    resolution >> y_axis >> row_count >> x_axis >> column_count;
    if (!resolution || y_axis != "-Y" || x_axis != "+X") {
      return InvalidArgumentError("the header does not end with \"-Y height +X width\"");
    }
    constexpr int kMaxWidth = 65'536;
    if (column_count > kMaxWidth) {
      return InvalidArgumentError("its width of {} exceeds the limit of {}", column_count,
                                  kMaxWidth);
    }
    SetSize(column_count, row_count);
    return absl::OkStatus();
  }

 private:
  uint8_t ReadByte() {
    const int byte = file_.rdbuf()->sbumpc();
    is_truncated_ |= byte == EOF;
    return byte;
  }

  Rgbe ReadPixel() { return {ReadByte(), ReadByte(), ReadByte(), ReadByte()}; }

  absl::Status ReadRow(std::vector<Rgbe>& row) {
    const Rgbe first = ReadPixel();
    const bool is_encoded = row.size() >= 8 && first[0] == 2 && first[1] == 2 && first[2] < 128;
    if (!is_encoded) {
      row[0] = first;
      std::generate(row.begin() + 1, row.end(), [this] { return ReadPixel(); });
      return absl::OkStatus();
    }
    bool is_valid = (first[2] << 8 | first[3]) == width();
    for (int channel = 0; channel < 4 && is_valid; ++channel) is_valid = ReadRuns(channel, row);
    if (is_valid) return absl::OkStatus();
    return InvalidArgumentError("the runs of row {} do not have the width of {}", next_row_,
                                width());
  }

  // Returns false if a run is empty or exceeds the row.
  bool ReadRuns(int channel, std::vector<Rgbe>& row) {
    for (size_t x = 0; x < row.size();) {
      const uint8_t code = ReadByte();
      const bool is_repeated = code > 128;
      const size_t end_x = x + (is_repeated ? code - 128 : code);
      if (code == 0 || end_x > row.size()) return false;
      const uint8_t repeated_byte = is_repeated ? ReadByte() : 0;
      for (; x < end_x; ++x) row[x][channel] = is_repeated ? repeated_byte : ReadByte();
    }
    return true;
  }

  std::istream& file_;
  int next_row_ = 0;
  bool is_truncated_ = false;
};

}  // namespace

std::unique_ptr<ImageReader> MakeHdrReader(std::istream& file) {
  return std::make_unique<HdrReader>(file);
}

}  // namespace tessera::image
