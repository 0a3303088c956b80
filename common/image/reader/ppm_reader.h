// Reads the Netpbm formats: PBM (P1, P4), PGM (P2, P5) and PPM (P3, P6), ASCII and binary.
#pragma once

#include <istream>
#include <memory>

#include "common/image/image_reader.h"

namespace tessera::image {

// For ImageReader::Open, which then reads the header.
std::unique_ptr<ImageReader> MakePpmReader(std::istream& file);

}  // namespace tessera::image
