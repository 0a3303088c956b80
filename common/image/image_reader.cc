#include "common/image/image_reader.h"

#include <string>

#include "common/image/format.h"
#include "common/image/reader/exr_reader.h"
#include "common/image/reader/hdr_reader.h"
#include "common/image/reader/jpeg_reader.h"
#include "common/image/reader/png_reader.h"
#include "common/image/reader/ppm_reader.h"

namespace tessera::image {
namespace {

using ReaderFactory = std::unique_ptr<ImageReader> (*)(std::istream& file);

// Text editors add a UTF-8 byte-order mark to an ASCII PPM.
int GetSignatureOffset(std::string_view file) { return file.starts_with("\xEF\xBB\xBFP") ? 3 : 0; }

// Returns null for an unknown signature.
ReaderFactory FindReaderFactory(std::string_view file) {
  if (file.starts_with("\xFF\xD8\xFF")) return MakeJpegReader;
  if (file.starts_with("#?")) return MakeHdrReader;
  const auto format = DetectFormatFromSignature(file.substr(GetSignatureOffset(file)));
  if (format == proto::PNG) return MakePngReader;
  if (format == proto::PPM) return MakePpmReader;
  return format == proto::EXR ? MakeExrReader : nullptr;
}

}  // namespace

bool HasImageSignature(std::string_view file) { return FindReaderFactory(file) != nullptr; }

absl::StatusOr<Bitmap> ImageReader::ReadRows(int first_row, int row_count) {
  ASSIGN_OR_RETURN(Bitmap bitmap, ReadCompactRows(first_row, row_count));
  bitmap.ExpandToFloats();
  return bitmap;
}

absl::StatusOr<std::unique_ptr<ImageReader>> ImageReader::Open(std::istream& file) {
  std::string prefix(8, '\0');
  prefix.resize(file.read(prefix.data(), std::ssize(prefix)).gcount());
  file.clear();
  file.seekg(GetSignatureOffset(prefix));
  const ReaderFactory make_reader = FindReaderFactory(prefix);
  if (make_reader == nullptr) {
    return InvalidArgumentError("it is not a PNG, PPM, EXR, JPEG or Radiance HDR file");
  }
  std::unique_ptr<ImageReader> reader = make_reader(file);
  RETURN_IF_ERROR(reader->ReadHeader());
  if (reader->width() < 1 || reader->height() < 1) {
    return InvalidArgumentError("the {}x{} image has no pixels", reader->width(), reader->height());
  }
  return reader;
}

}  // namespace tessera::image
