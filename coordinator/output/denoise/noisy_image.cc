#include "coordinator/output/denoise/noisy_image.h"

#include <absl/cleanup/cleanup.h>
#include <absl/strings/escaping.h>
#include <openexr.h>

#include <cstdint>
#include <optional>
#include <utility>

#include "common/image/codec/exr_compression.h"
#include "common/image/codec/exr_writer.h"

namespace tessera::output {
namespace {

absl::StatusOr<image::ImageHeader> ReadHeader(exr_const_context_t context) {
  int32_t length = 0;
  const char* text = nullptr;
  std::string bytes;
  if (exr_attr_get_string(context, 0, image::kExrImageHeaderAttribute, &length, &text) !=
          EXR_ERR_SUCCESS ||
      !absl::Base64Unescape({text, static_cast<size_t>(length)}, &bytes)) {
    return DataLossError("it has no attribute {}", image::kExrImageHeaderAttribute);
  }
  return image::ParseImageHeader(bytes);
}

// Returns the raw pixels of `band`, which is one chunk.
std::optional<std::string> ReadBand(exr_const_context_t context, const image::PixelLayout& layout,
                                    const image::Rect& band) {
  const size_t raw_size = layout.GetByteCount(band);
  exr_chunk_info_t info;
  if (exr_read_scanline_chunk_info(context, 0, band.y, &info) != EXR_ERR_SUCCESS ||
      info.packed_size > raw_size) {
    return std::nullopt;
  }
  std::string chunk(info.packed_size, '\0');
  if (exr_read_chunk(context, 0, &info, chunk.data()) != EXR_ERR_SUCCESS) return std::nullopt;
  if (chunk.size() == raw_size) return chunk;
  return image::DecompressExrChunk(chunk, raw_size);
}

}  // namespace

absl::StatusOr<NoisyImage> ReadNoisyImage(const std::filesystem::path& path, int width,
                                          int height) {
  exr_context_initializer_t initializer = EXR_DEFAULT_CONTEXT_INITIALIZER;
  // The default handler prints.
  initializer.error_handler_fn = [](exr_const_context_t, exr_result_t, const char*) {};
  exr_context_t context = nullptr;
  if (exr_start_read(&context, path.c_str(), &initializer) != EXR_ERR_SUCCESS)
    return DataLossError("it is not an EXR");
  const absl::Cleanup close_file = [&] { exr_finish(&context); };

  ASSIGN_OR_RETURN(image::ImageHeader header, ReadHeader(context));
  const image::PixelLayout& layout = header.layout;
  if (!layout.settings().denoise() || layout.data_window().width != width ||
      layout.data_window().height != height) {
    return DataLossError("its header is not that of a {}x{} image to denoise", width, height);
  }
  std::string pixels;
  for (int band_index = 0; band_index < layout.band_count(); ++band_index) {
    const std::optional<std::string> band =
        ReadBand(context, layout, layout.GetBandRect(band_index));
    if (!band) return DataLossError("its chunk {} is corrupt", band_index);
    pixels += *band;
  }
  return NoisyImage{std::move(header), std::move(pixels)};
}

}  // namespace tessera::output
