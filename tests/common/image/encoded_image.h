// Captures the output of an ImageWriter in memory.
#pragma once

#include <algorithm>
#include <cstddef>
#include <cstdint>
#include <string>

#include "common/image/image_writer.h"

namespace tessera::test {

// Returns a sink that writes to `file`, and fills any gap with zeros as a file system does.
inline image::ByteSink MakeStringSink(std::string& file) {
  return [&file](uint64_t offset, const std::string& bytes) {
    file.resize(std::max<size_t>(file.size(), offset + bytes.size()));
    file.replace(offset, bytes.size(), bytes);
  };
}

// Returns the raw bytes of a band. They are compressible, differ between bands, and are finite as
// half- or single-precision floats.
inline std::string MakeBandPixels(const image::PixelLayout& layout, int band_index) {
  std::string pixels(layout.GetByteCount(layout.GetBandRect(band_index)), '\0');
  for (size_t i = 0; i < pixels.size(); ++i) {
    pixels[i] = static_cast<char>(1 + (i / 9 + band_index) % 59);
  }
  return pixels;
}

// Returns the file after its first `band_count` bands of MakeBandPixels have been written.
inline std::string EncodeBands(const image::ImageHeader& header, int band_count) {
  std::string file;
  const auto writer = image::ImageWriter::Create(header, MakeStringSink(file));
  for (int i = 0; i < band_count; ++i) {
    writer->WriteBand(i, header.layout.EncodeBand(MakeBandPixels(header.layout, i)));
  }
  // Copied before the writer's destructor runs.
  return {file};
}

}  // namespace tessera::test
