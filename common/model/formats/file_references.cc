#include "common/model/formats/file_references.h"

#include <algorithm>
#include <utility>
#include <vector>

#include "common/base/escape.h"

namespace tessera::model {

std::string GetDirectory(const std::string& name) { return name.substr(0, name.rfind('/') + 1); }

absl::StatusOr<std::optional<ReferencedFile>> ReadReferencedFile(const ReadFileFunction& read_file,
                                                                 const std::string& directory,
                                                                 std::string_view spelling) {
  if (spelling.size() >= 2 && spelling.starts_with('"') && spelling.ends_with('"')) {
    spelling = spelling.substr(1, spelling.size() - 2);
  }
  std::string path(spelling);
  std::ranges::replace(path, '\\', '/');
  const std::string base_name = path.substr(GetDirectory(path).size());
  if (base_name.empty() || base_name == "." || ContainsControlCharacter(path)) return std::nullopt;

  std::vector<std::string> names = {directory + path, directory + base_name};
  if (path.starts_with('/')) names = {directory + base_name, path};
  if (path == base_name) names.pop_back();
  for (std::string& name : names) {
    absl::StatusOr<InputFile> file = read_file(name);
    if (file.ok()) return ReferencedFile{std::move(name), *std::move(file)};
    if (!absl::IsNotFound(file.status())) return file.status();
  }
  return std::nullopt;
}

absl::StatusOr<std::optional<ReferencedFile>> ReadTextureFile(const std::string& directory,
                                                              std::string_view spelling,
                                                              ModelBuilder& builder) {
  ASSIGN_OR_RETURN(std::optional<ReferencedFile> texture,
                   ReadReferencedFile(builder.read_file(), directory, spelling));
  if (!texture) builder.AddWarning(fmt::format("cannot find the texture \"{}\"", spelling));
  if (texture && !builder.CheckImageFormat(texture->name, *texture->file.contents)) texture.reset();
  return texture;
}

}  // namespace tessera::model
