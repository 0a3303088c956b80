#include "common/gml/frontend/file_loader.h"

#include <absl/strings/match.h>

#include <algorithm>
#include <vector>

#include "common/model/csv_column.h"

namespace tessera::gml {
namespace {

// Returns the file name of `reference` with each run of `#` replaced by `frame_number`, padded with
// zeros to the length of the run.
std::string ExpandSpelling(const FileReference& reference, int64_t frame_number) {
  std::string text = reference.spelling;
  if (!reference.DependsOnFrame()) return text;
  for (size_t start = 0; (start = text.find("##", start)) != std::string::npos;) {
    const size_t length = std::min(text.find_first_not_of('#', start), text.size()) - start;
    text.replace(start, length, fmt::format("{:0{}}", frame_number, length));
  }
  return text;
}

bool CanReferToFiles(const std::string& model_name) {
  return !absl::EndsWithIgnoreCase(model_name, ".ply") &&
         !absl::EndsWithIgnoreCase(model_name, ".stl");
}

size_t GetRemainingBytes(size_t max_bytes, size_t used_bytes) {
  return max_bytes - std::min(used_bytes, max_bytes);
}

}  // namespace

absl::StatusOr<FileLoader::File> FileLoader::LoadFile(const FileReference& reference,
                                                      int64_t frame_number) {
  const std::scoped_lock lock(mutex_);
  if (reference.DependsOnFrame() &&
      std::exchange(cached_frame_number_, frame_number) != frame_number) {
    EvictFrameFiles();
  }
  ASSIGN_OR_RETURN(const std::string name, ResolveName(reference, frame_number));
  auto entry = cache_.find(MakeCacheKey(reference, name));
  if (entry == cache_.end()) {
    ASSIGN_OR_RETURN(CacheEntry decoded, DecodeFile(reference, name));
    texture_bytes_ += decoded.texture_bytes;
    data_bytes_ += decoded.data_bytes;
    entry = cache_.emplace(MakeCacheKey(reference, name), std::move(decoded)).first;
  }
  entry->second.depends_on_frame &= reference.DependsOnFrame();
  return entry->second.file;
}

absl::Status FileLoader::ResolveNames(const FileReference& reference, int64_t frame_number) {
  const std::scoped_lock lock(mutex_);
  ASSIGN_OR_RETURN(const std::string name, ResolveName(reference, frame_number));
  if (reference.opcode != Opcode::kModel || cache_.contains(MakeCacheKey(reference, name)) ||
      (reference.includer && !CanReferToFiles(name))) {
    return absl::OkStatus();
  }
  ASSIGN_OR_RETURN(const model::InputFile file, ReadInputFile(name));
  return model::ListReferencedFiles(name, file, MakeReferenceReader(name)).status();
}

void FileLoader::EvictFrameFiles() {
  std::erase_if(cache_, [&](const auto& item) {
    const CacheEntry& entry = item.second;
    if (entry.depends_on_frame) {
      texture_bytes_ -= entry.texture_bytes;
      data_bytes_ -= entry.data_bytes;
    }
    return entry.depends_on_frame;
  });
}

absl::StatusOr<std::string> FileLoader::ResolveName(const FileReference& reference,
                                                    int64_t frame_number) {
  if (!reference.includer) return reference.spelling;
  const std::pair key(*reference.includer, ExpandSpelling(reference, frame_number));
  if (const auto entry = resolved_names_.find(key); entry != resolved_names_.end()) {
    return entry->second;
  }
  ASSIGN_OR_RETURN(std::string name, file_system_.ResolveInclude(key.first, key.second));
  if (!reference.DependsOnFrame()) resolved_names_.emplace(key, name);
  return name;
}

absl::StatusOr<model::InputFile> FileLoader::ReadInputFile(const std::string& name) {
  ASSIGN_OR_RETURN(std::string contents, file_system_.ReadContents(name));
  return model::InputFile{std::make_shared<const std::string>(std::move(contents))};
}

// A model's references are found, and refused, as an #include in the model's file would be.
model::ReadFileFunction FileLoader::MakeReferenceReader(const std::string& model_name) {
  return [this, model_name](const std::string& spelling) -> absl::StatusOr<model::InputFile> {
    ASSIGN_OR_RETURN(const std::string name, file_system_.ResolveInclude(model_name, spelling));
    return ReadInputFile(name);
  };
}

absl::StatusOr<FileLoader::CacheEntry> FileLoader::DecodeFile(const FileReference& reference,
                                                              const std::string& name) {
  if (reference.opcode == Opcode::kModel) return ImportModel(name);
  if (reference.opcode == Opcode::kColumn) return ReadColumn(name, reference.column_name);
  return DecodeTexture(name, ExpandSpelling(reference, cached_frame_number_));
}

absl::StatusOr<FileLoader::CacheEntry> FileLoader::DecodeTexture(const std::string& name,
                                                                 const std::string& spelling) {
  proto::TextureSource source;
  ASSIGN_OR_RETURN(*source.mutable_file_contents(), file_system_.ReadContents(name));
  *source.mutable_gamma() = gamma_;
  const size_t max_bytes = limits_.max_texture_bytes();
  const size_t remaining_bytes =
      GetRemainingBytes(max_bytes, texture_bytes_ + source.file_contents().size());
  const auto texture = image::Texture::Decode(std::move(source), remaining_bytes);
  if (texture.ok()) {
    return CacheEntry{.file = {name, *texture}, .texture_bytes = (*texture)->GetMemoryBytes()};
  }
  std::string cause = GetMessage(texture.status());
  if (absl::IsResourceExhausted(texture.status())) {
    cause += fmt::format(", since all textures together may take {:g} MiB; {}",
                         ToMebibytes(max_bytes), kLimitFactorHint);
  }
  return AddContext(ReplaceMessage(texture.status(), cause), "cannot read the texture \"{}\"",
                    spelling);
}

absl::StatusOr<FileLoader::CacheEntry> FileLoader::ImportModel(const std::string& name) {
  ASSIGN_OR_RETURN(const model::InputFile file, ReadInputFile(name));
  const absl::StatusOr<Model> imported =
      model::ImportModel(name, file, MakeReferenceReader(name),
                         {GetRemainingBytes(limits_.max_data_bytes(), data_bytes_),
                          GetRemainingBytes(limits_.max_texture_bytes(), texture_bytes_)});
  if (absl::IsResourceExhausted(imported.status())) {
    return ReplaceMessage(imported.status(),
                          GetMessage(imported.status()) +
                              "; --limit-factor raises the limits on mesh and texture memory");
  }
  RETURN_IF_ERROR(imported.status());
  return CacheEntry{{name, *imported}, (*imported)->texture_bytes(), (*imported)->mesh_bytes()};
}

absl::StatusOr<FileLoader::CacheEntry> FileLoader::ReadColumn(const std::string& name,
                                                              const std::string& column_name) {
  ASSIGN_OR_RETURN(const std::string contents, file_system_.ReadContents(name));
  ASSIGN_OR_RETURN(std::vector<double> numbers, model::ReadCsvColumn(name, contents, column_name));
  const size_t size_bytes = numbers.size() * sizeof(double);
  if (size_bytes > GetRemainingBytes(limits_.max_data_bytes(), data_bytes_)) {
    return ResourceExhaustedError(
        "with \"{}\", models and columns exceed the limit of {:g} MiB; {}", name,
        ToMebibytes(limits_.max_data_bytes()), kLimitFactorHint);
  }
  return CacheEntry{.file = {name, std::make_shared<const std::vector<double>>(std::move(numbers))},
                    .data_bytes = size_bytes};
}

}  // namespace tessera::gml
