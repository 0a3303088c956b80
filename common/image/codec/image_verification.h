// Verifies the contents of an image file that Tessera wrote. Each function takes `file`
// positioned at its start, and returns whether it is intact, with no bytes missing or appended.
#pragma once

#include <cstddef>
#include <istream>
#include <string_view>

#include "common/image/rect.h"

namespace tessera::image {

// For a PPM or EXR whose checksum field (common/image/codec/checksum.h) is at `field_offset`.
bool VerifyEmbeddedChecksum(std::istream& file, size_t field_offset);

bool VerifyPngChunks(std::istream& file);

// For the files of Tessera 0.1.0, which have no checksum field. They reject any other header,
// such as one whose checksum field is corrupt. `header` is a prefix of the file that includes its
// header, `digest_end` is the offset after the digest, and `bounds` is the declared size.
bool VerifyLegacyPpm(std::istream& file, std::string_view header, size_t digest_end,
                     const Rect& bounds);
bool VerifyLegacyExr(std::istream& file, std::string_view header);

}  // namespace tessera::image
