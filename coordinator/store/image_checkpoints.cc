#include "coordinator/store/image_checkpoints.h"

#include <fmt/format.h>
#include <unistd.h>

#include <cstddef>
#include <fstream>
#include <optional>
#include <string_view>
#include <utility>

#include "common/base/version.h"
#include "common/image/codec/checksum.h"

namespace tessera::store {
namespace {

namespace fs = std::filesystem;

constexpr size_t kMaxBufferBytes = size_t{1} << 20;

// Followed by `size` bytes. The first record of a file identifies the image, and each other is a
// serialized BatchResult for `rect`.
struct RecordHeader {
  uint32_t crc;  // of the rest of the record
  uint32_t size;
  image::Rect rect;
};

uint32_t ComputeRecordCrc(const RecordHeader& header, std::string_view payload) {
  const std::string_view header_bytes(reinterpret_cast<const char*>(&header), sizeof(header));
  return image::UpdateCrc32(image::UpdateCrc32(0, header_bytes.substr(sizeof(header.crc))),
                            payload);
}

void AppendRecord(const image::Rect& rect, std::string_view payload, std::string& buffer) {
  RecordHeader header = {0, static_cast<uint32_t>(payload.size()), rect};
  header.crc = ComputeRecordCrc(header, payload);
  buffer.append(reinterpret_cast<const char*>(&header), sizeof(header)).append(payload);
}

// Returns the record's rectangle, or nullopt if the record is truncated or corrupt.
std::optional<image::Rect> ReadRecord(std::istream& file, uint64_t file_bytes,
                                      std::string& payload) {
  RecordHeader header = {};
  if (!file.read(reinterpret_cast<char*>(&header), sizeof(header)) || header.size > file_bytes) {
    return std::nullopt;
  }
  payload.resize(header.size);
  if (!file.read(payload.data(), header.size) || header.crc != ComputeRecordCrc(header, payload)) {
    return std::nullopt;
  }
  return header.rect;
}

}  // namespace

void ImageCheckpoints::OpenImage(const proto::ImageBegin& image, BatchVisitor visit) {
  Checkpoint& checkpoint = checkpoints_[image.image_id()];
  checkpoint.path = directory_ / fmt::format("{}-{}", image.frame_index(), image.call_index());
  const std::string identity = fmt::format("{} {}", image.digest(), GetHandshakeVersion());

  std::error_code error;
  if (const uint64_t file_bytes = fs::file_size(checkpoint.path, error); !error) {
    std::ifstream file(checkpoint.path, std::ios::binary);
    std::string payload;
    std::streamoff valid_bytes = 0;
    if (ReadRecord(file, file_bytes, payload) && payload == identity) {
      valid_bytes = file.tellg();
      proto::BatchResult result;
      while (const std::optional<image::Rect> rect = ReadRecord(file, file_bytes, payload)) {
        if (!result.ParseFromString(payload)) break;
        valid_bytes = file.tellg();
        visit(*rect, result);
      }
    }
    checkpoint.has_file = true;
    checkpoint.has_write_error = truncate(checkpoint.path.c_str(), valid_bytes) != 0;
    if (valid_bytes > 0) return;
  }
  AppendRecord({}, identity, checkpoint.buffer);
}

void ImageCheckpoints::AddBatch(uint64_t image_id, const image::Rect& rect,
                                const proto::BatchResult& result) {
  Checkpoint& checkpoint = checkpoints_.at(image_id);
  if (checkpoint.has_write_error) return;
  AppendRecord(rect, result.SerializeAsString(), checkpoint.buffer);
  checkpoint.has_batches = true;
  if (checkpoint.buffer.size() > kMaxBufferBytes) WriteBuffer(checkpoint);
}

void ImageCheckpoints::RemoveImage(uint64_t image_id) {
  const Checkpoint checkpoint = std::move(checkpoints_.extract(image_id).mapped());
  if (checkpoint.has_file) unlink(checkpoint.path.c_str());
}

void ImageCheckpoints::Flush() {
  for (auto& [image_id, checkpoint] : checkpoints_) {
    if (checkpoint.has_batches) WriteBuffer(checkpoint);
  }
}

uint64_t ImageCheckpoints::CountDiskBytes() const {
  uint64_t total_bytes = 0;
  std::error_code error;
  for (const fs::path& path : fs::directory_iterator(directory_, error)) {
    const uint64_t file_bytes = fs::file_size(path, error);
    if (!error) total_bytes += file_bytes;
  }
  return total_bytes;
}

void ImageCheckpoints::RemoveFiles() const {
  std::error_code error;
  fs::remove_all(directory_, error);
}

// After an error the file may end in part of a record, so nothing more is appended to it.
void ImageCheckpoints::WriteBuffer(Checkpoint& checkpoint) {
  std::error_code error;
  fs::create_directory(checkpoint.path.parent_path(), error);
  std::ofstream file(checkpoint.path, std::ios::binary | std::ios::app);
  file << std::exchange(checkpoint.buffer, {}) << std::flush;
  checkpoint.has_batches = false;
  checkpoint.has_file = true;
  checkpoint.has_write_error = !file;
}

}  // namespace tessera::store
