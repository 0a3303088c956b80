// Loads the textures, models and columns that a program names. A file is decoded once, unless its
// name contains the frame number: only the most recent frame's are kept.
#pragma once

#include <atomic>
#include <cstddef>
#include <cstdint>
#include <map>
#include <memory>
#include <mutex>
#include <optional>
#include <string>
#include <tuple>
#include <utility>
#include <variant>

#include "common/gml/frontend/file_system.h"
#include "common/gml/vm/file_value.h"
#include "common/gml/vm/limits.h"
#include "common/image/texture.h"
#include "common/model/import.h"

namespace tessera::gml {

// The literal operands of `image`, `model` or `column`.
struct FileReference {
  // Returns whether `spelling` has a run of two or more `#`, which stands for the frame number.
  bool DependsOnFrame() const { return includer && spelling.find("##") != std::string::npos; }

  Opcode opcode;
  std::string spelling;
  // The source file that contains the name. If it is empty, the name is from the command line, and
  // is not searched for.
  std::optional<std::string> includer;
  std::string column_name;
  SourceOffset source_offset = 0;
};

// Thread-safe. Its calls to the FileSystem do not overlap.
class FileLoader {
 public:
  using Model = std::shared_ptr<const model::Model>;
  struct File {
    std::string name;  // as the FileSystem resolved it
    std::variant<FileValue::Texture, Model, FileValue::Column> contents;
  };

  // `file_system` must outlive the calls to this object. `gamma` is that of the textures.
  FileLoader(FileSystem& file_system, proto::Gamma gamma, Limits limits)
      : file_system_(file_system), gamma_(std::move(gamma)), limits_(limits) {}

  absl::StatusOr<File> LoadFile(const FileReference& reference, int64_t frame_number = 0);

  // Makes the FileSystem resolve every name that LoadFile would, without decoding the files.
  absl::Status ResolveNames(const FileReference& reference, int64_t frame_number);

  size_t GetMemoryBytes() const { return texture_bytes_ + data_bytes_; }

 private:
  struct CacheEntry {
    File file;
    size_t texture_bytes = 0;
    size_t data_bytes = 0;
    bool depends_on_frame = true;
  };
  // The operator, the file's name and the column's name.
  using CacheKey = std::tuple<Opcode, std::string, std::string>;

  static CacheKey MakeCacheKey(const FileReference& reference, const std::string& name) {
    return {reference.opcode, name, reference.column_name};
  }

  void EvictFrameFiles();
  absl::StatusOr<std::string> ResolveName(const FileReference& reference, int64_t frame_number);
  absl::StatusOr<model::InputFile> ReadInputFile(const std::string& name);
  model::ReadFileFunction MakeReferenceReader(const std::string& model_name);
  absl::StatusOr<CacheEntry> DecodeFile(const FileReference& reference, const std::string& name);
  absl::StatusOr<CacheEntry> DecodeTexture(const std::string& name, const std::string& spelling);
  absl::StatusOr<CacheEntry> ImportModel(const std::string& name);
  absl::StatusOr<CacheEntry> ReadColumn(const std::string& name, const std::string& column_name);

  FileSystem& file_system_;
  const proto::Gamma gamma_;
  const Limits limits_;

  std::mutex mutex_;
  int64_t cached_frame_number_ = 0;
  std::map<CacheKey, CacheEntry> cache_;
  // Keyed by the includer and a spelling that does not depend on the frame.
  std::map<std::pair<std::string, std::string>, std::string> resolved_names_;
  // The sums over `cache_`.
  std::atomic<size_t> texture_bytes_ = 0;
  std::atomic<size_t> data_bytes_ = 0;
};

}  // namespace tessera::gml
