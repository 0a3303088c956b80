// Fuzzes the image readers.

#include <algorithm>
#include <cmath>
#include <string>

#include "common/image/bitmap.h"
#include "tests/fuzz/target.h"

namespace tessera::fuzz {
namespace {

void FuzzImage(const std::string& file) {
  absl::StatusOr<image::Bitmap> bitmap = image::ReadCompactBitmap(file, size_t{1} << 20);
  if (!bitmap.ok()) return TESSERA_CHECK(!bitmap.status().message().empty());
  bitmap->ExpandToFloats();
  const size_t pixel_count = size_t{1} * bitmap->width * bitmap->height;
  TESSERA_CHECK(bitmap->rgb.size() == 3 * pixel_count);
  TESSERA_CHECK(bitmap->alpha.empty() || bitmap->alpha.size() == pixel_count);
  // A sample that is not linear is an index into a gamma table.
  TESSERA_CHECK(std::ranges::all_of(bitmap->rgb, [&](float sample) {
    return bitmap->is_linear ? std::isfinite(sample) : sample >= 0 && sample <= 1;
  }));
}

}  // namespace
}  // namespace tessera::fuzz

int LLVMFuzzerTestOneInput(const uint8_t* data, size_t size) {
  const std::string input = tessera::fuzz::AsString(data, size);
  if (!tessera::fuzz::HasRequiredPrefix(input)) return tessera::fuzz::kRejectedInput;
  tessera::fuzz::FuzzImage(input);
  return 0;
}
