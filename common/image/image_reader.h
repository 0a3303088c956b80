// Decodes an image file by ranges of rows, so that a caller can process an image that does not fit
// in memory, or the existing rows of a file that is still being written.
#pragma once

#include <cstdint>
#include <istream>
#include <memory>
#include <string_view>

#include "common/base/status.h"
#include "common/image/bitmap.h"

namespace tessera::image {

class ImageReader {
 public:
  // Detects the format from the signature, and reads the header. `file` must be seekable, be
  // positioned at its start, and outlive the reader.
  static absl::StatusOr<std::unique_ptr<ImageReader>> Open(std::istream& file);

  ImageReader(const ImageReader&) = delete;
  ImageReader& operator=(const ImageReader&) = delete;
  virtual ~ImageReader() = default;

  // The size that the header declares (an EXR's data window), which is at least 1x1. The caller
  // must check it against its own limit before it reads rows.
  int64_t width() const { return width_; }
  int64_t height() const { return height_; }
  // As in Bitmap.
  virtual bool is_linear() const { return false; }
  // Whether ReadCompactRows returns Bitmap::rgba8.
  virtual bool is_8_bit() const { return false; }

  // Returns `row_count` rows, starting at `first_row`. The range must be within the image, and
  // after the range of the previous call. An interlaced PNG, or an EXR with subsampled channels,
  // can only be read in a single call for all rows. The reader is unusable after an error.
  virtual absl::StatusOr<Bitmap> ReadCompactRows(int first_row, int row_count) = 0;
  // Like ReadCompactRows, but the result always has Bitmap::rgb.
  absl::StatusOr<Bitmap> ReadRows(int first_row, int row_count);

 protected:
  ImageReader() = default;

  // Called once, by Open. It must call SetSize if it succeeds.
  virtual absl::Status ReadHeader() = 0;
  void SetSize(int64_t width, int64_t height) {
    width_ = width;
    height_ = height;
  }

 private:
  int64_t width_ = 0;
  int64_t height_ = 0;
};

// Returns whether `file` starts with the signature of a format that ImageReader supports.
bool HasImageSignature(std::string_view file);

}  // namespace tessera::image
