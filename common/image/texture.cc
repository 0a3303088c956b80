#include "common/image/texture.h"

#include <ImfChannelList.h>
#include <ImfFrameBuffer.h>
#include <ImfHeader.h>
#include <ImfOutputFile.h>
#include <ImfStdIO.h>

#include <algorithm>
#include <cmath>
#include <map>
#include <utility>

#include "common/base/sha256.h"
#include "common/base/weak_cache.h"
#include "common/image/reader/exr_reader.h"
#include "common/image/render_settings.h"
#include "common/image/transfer_function-inl.h"

namespace tessera::image {

struct Texture::Contents {
  Bitmap bitmap;
  // Empty for a DWA-compressed EXR. OpenEXR's DWA decoder returns different samples with and
  // without AVX, so only the bitmap may be sent to workers.
  std::string file;
  std::string digest;
};

namespace {

using GammaTable = std::vector<float>;

// Returns the linear value of each level of a sample of `bitmap`. All live textures with one gamma
// and bit depth share one table.
std::shared_ptr<const GammaTable> GetGammaTable(const proto::Gamma& gamma, const Bitmap& bitmap) {
  if (IsLinear(gamma) && bitmap.rgba8.empty()) return nullptr;
  const int max_level = bitmap.rgba8.empty() ? TextureView::kMaxLevel : UINT8_MAX;
  static std::mutex mutex;
  static std::map<std::pair<std::string, int>, std::weak_ptr<const GammaTable>> tables;
  const std::scoped_lock lock(mutex);
  std::erase_if(tables, [](const auto& entry) { return entry.second.expired(); });
  std::weak_ptr<const GammaTable>& cached = tables[{gamma.SerializeAsString(), max_level}];
  if (auto table = cached.lock()) return table;

  auto table = std::make_shared<GammaTable>(max_level + 1);
  for (int level = 0; level <= max_level; ++level) {
    (*table)[level] =
        SIMD_NAMESPACE::DecodeGamma(static_cast<float>(level) / max_level, gamma).GetFirstLane();
  }
  cached = table;
  return table;
}

TextureView CreateView(const Bitmap& bitmap, const GammaTable* gamma_table) {
  TextureView view = {bitmap.width, bitmap.height};
  const float* const table = gamma_table == nullptr ? nullptr : gamma_table->data();
  if (bitmap.rgba8.empty()) {
    view.rgb = bitmap.rgb.data();
    view.alpha = bitmap.alpha.empty() ? nullptr : bitmap.alpha.data();
    view.gamma_table = table;
  } else {
    view.rgba8 = bitmap.rgba8.data();
    view.byte_table = table;
  }
  return view;
}

// Maps all gammas that decode `bitmap` identically to one message, and so to one digest.
proto::Gamma NormalizeGamma(const proto::Gamma& gamma, const Bitmap& bitmap) {
  return bitmap.is_linear || IsLinear(gamma) ? proto::Gamma() : gamma;
}

std::string ComputeBitmapDigest(const Bitmap& bitmap) {
  Sha256Hasher hasher;
  hasher.Update(fmt::format("{}x{} ", bitmap.width, bitmap.height));
  for (const std::vector<float>* samples : {&bitmap.rgb, &bitmap.alpha}) {
    hasher.Update(
        {reinterpret_cast<const char*>(samples->data()), samples->size() * sizeof(float)});
  }
  return hasher.Finish();
}

std::string ComputeTextureDigest(const std::string& contents_digest, const proto::Gamma& gamma) {
  return ComputeSha256(contents_digest + gamma.SerializeAsString());
}

std::string EncodeUncompressedExr(const Bitmap& bitmap) {
  Imf::Header header(bitmap.width, bitmap.height);
  header.compression() = Imf::NO_COMPRESSION;
  Imf::FrameBuffer frame_buffer;
  const float* first_sample = bitmap.rgb.data();
  for (const char* name : {"R", "G", "B"}) {
    header.channels().insert(name, Imf::Channel(Imf::FLOAT));
    frame_buffer.insert(name, Imf::Slice::Make(Imf::FLOAT, first_sample++, header.dataWindow(),
                                               Bitmap::kBytesPerPixel));
  }
  if (!bitmap.alpha.empty()) {
    header.channels().insert("A", Imf::Channel(Imf::FLOAT));
    frame_buffer.insert("A",
                        Imf::Slice::Make(Imf::FLOAT, bitmap.alpha.data(), header.dataWindow()));
  }
  Imf::StdOSStream stream;
  {
    // The destructor writes the offset table.
    Imf::OutputFile file(stream, header);
    file.setFrameBuffer(frame_buffer);
    file.writePixels(bitmap.height);
  }
  return stream.str();
}

}  // namespace

absl::StatusOr<std::shared_ptr<const Texture>> Texture::Decode(proto::TextureSource source,
                                                               size_t max_bytes) {
  RETURN_IF_ERROR(ValidateGamma(source.gamma()));
  std::string& file = *source.mutable_file_contents();
  RETURN_IF_ERROR(GetCompactBitmapBytes(file, max_bytes).status());
  const std::string file_digest = ComputeSha256(file);
  const auto decode_file = [&]() -> absl::StatusOr<std::shared_ptr<const Contents>> {
    auto decoded = std::make_shared<Contents>();
    ASSIGN_OR_RETURN(decoded->bitmap, ReadCompactBitmap(file));
    const bool is_dwa = IsDwaCompressedExr(file);
    decoded->digest = is_dwa ? ComputeBitmapDigest(decoded->bitmap) : file_digest;
    if (!is_dwa) decoded->file = std::move(file);
    return decoded;
  };
  // All jobs that read one file share its bitmap.
  static WeakCache<Contents> cache;
  ASSIGN_OR_RETURN(std::shared_ptr<const Contents> contents,
                   cache.GetOrCreate(file_digest, decode_file));
  const proto::Gamma gamma = NormalizeGamma(source.gamma(), contents->bitmap);
  std::string digest = ComputeTextureDigest(contents->digest, gamma);
  return std::shared_ptr<const Texture>(new Texture(std::move(contents), gamma, std::move(digest)));
}

Texture::Texture(std::shared_ptr<const Contents> contents, const proto::Gamma& gamma,
                 std::string texture_digest)
    : bitmap(contents->bitmap),
      gamma_table(GetGammaTable(gamma, bitmap)),
      view(CreateView(bitmap, gamma_table.get())),
      digest(std::move(texture_digest)),
      contents_(std::move(contents)),
      gamma_(gamma) {}

std::string Texture::Serialize() const {
  proto::TextureSource source;
  source.set_file_contents(contents_->file.empty() ? EncodeUncompressedExr(bitmap)
                                                   : contents_->file);
  *source.mutable_gamma() = gamma_;
  return source.SerializeAsString();
}

absl::StatusOr<std::shared_ptr<const Texture>> Texture::Deserialize(const std::string& bytes,
                                                                    std::string digest) {
  proto::TextureSource source;
  if (!source.ParseFromString(bytes))
    return InvalidArgumentError("the TextureSource message is malformed");
  RETURN_IF_ERROR(ValidateGamma(source.gamma()));
  auto contents = std::make_shared<Contents>();
  ASSIGN_OR_RETURN(contents->bitmap, ReadCompactBitmap(source.file_contents()));
  contents->digest = digest;
  const proto::Gamma gamma = NormalizeGamma(source.gamma(), contents->bitmap);
  return std::shared_ptr<const Texture>(new Texture(std::move(contents), gamma, std::move(digest)));
}

// A variant keeps its address from frame to frame, which the worker's ShaderProgramCache relies on
// for hits.
std::shared_ptr<const Texture> Texture::GetVariant(const proto::Gamma& gamma) const {
  const proto::Gamma normalized = NormalizeGamma(gamma, bitmap);
  const auto has_gamma = [&](const Texture& texture) {
    return texture.gamma_.srgb() == normalized.srgb() &&
           texture.gamma_.exponent() == normalized.exponent();
  };
  if (has_gamma(*this)) return shared_from_this();
  const std::scoped_lock lock(mutex_);
  for (const auto& variant : variants_) {
    if (has_gamma(*variant)) return variant;
  }
  return variants_.emplace_back(
      new Texture(contents_, normalized, ComputeTextureDigest(contents_->digest, normalized)));
}

size_t Texture::GetMemoryBytes() const { return bitmap.GetMemoryBytes() + contents_->file.size(); }

// Gamma decoding is monotonic, so the maximum stored sample decodes to the maximum linear one.
float Texture::GetMaxLinearSample() const {
  if (bitmap.rgba8.empty()) {
    const float sample = std::ranges::max(bitmap.rgb);
    return gamma_table ? (*gamma_table)[std::lrint(sample * TextureView::kMaxLevel)] : sample;
  }
  uint32_t max_byte = 0;
  for (const uint32_t pixel : bitmap.rgba8) {
    max_byte = std::max({max_byte, pixel & 0xFF, pixel >> 8 & 0xFF, pixel >> 16 & 0xFF});
  }
  return (*gamma_table)[max_byte];
}

}  // namespace tessera::image
