#include "common/model/import.h"

#include <absl/strings/match.h>

#include <array>
#include <new>
#include <set>

#include "common/base/escape.h"
#include "common/model/formats/model_builder.h"
#include "common/model/formats/obj_reader.h"
#include "common/model/formats/ply_reader.h"
#include "common/model/formats/stl_reader.h"
#include "common/model/gltf/gltf_reader.h"

namespace tessera::model {
namespace {

struct Format {
  const char* extension;
  absl::Status (*read_model)(std::string_view contents, ModelBuilder& builder);
  // Null if the format cannot refer to other files.
  absl::Status (*read_references)(std::string_view contents, const ReadFileFunction& read_file);
};

constexpr std::array<Format, 5> kFormats = {{{".gltf", gltf::ReadGltf, gltf::ReadGltfReferences},
                                             {".glb", gltf::ReadGltf, gltf::ReadGltfReferences},
                                             {".obj", ReadObj, ReadObjReferences},
                                             {".ply", ReadPly, ReadPlyReferences},
                                             {".stl", ReadStl, nullptr}}};

absl::StatusOr<Format> FindFormat(std::string_view name) {
  for (const Format& format : kFormats) {
    if (absl::EndsWithIgnoreCase(std::string(name), format.extension)) return format;
  }
  return InvalidArgumentError("its name does not end with .gltf, .glb, .obj, .ply or .stl");
}

// Returns the result of `read`, with the file's `name` in any error.
template <typename Function>
auto ReadWithContext(const std::string& name, const Function& read) {
  decltype(read()) result;
  try {
    result = read();
  } catch (const std::bad_alloc&) {
    result = ResourceExhaustedError("out of memory");
  }
  if (result.ok()) return result;
  // The cause may quote the file.
  const std::string message =
      fmt::format("cannot read the model \"{}\": {}", name, std::string(result.status().message()));
  result = ReplaceMessage(result.status(), EscapeControlCharacters(message));
  return result;
}

}  // namespace

bool IsModelFileName(std::string_view name) { return FindFormat(name).ok(); }

absl::StatusOr<std::shared_ptr<const Model>> ImportModel(const std::string& name,
                                                         const InputFile& file,
                                                         const ReadFileFunction& read_file,
                                                         const ImportLimits& limits) {
  return ReadWithContext(name, [&]() -> absl::StatusOr<std::shared_ptr<const Model>> {
    ASSIGN_OR_RETURN(const Format format, FindFormat(name));
    const std::string& contents = *file.contents;
    if (contents.empty()) return InvalidArgumentError("the file is empty");
    if (contents.starts_with("version https://git-lfs")) {
      return InvalidArgumentError("it is a Git LFS pointer; run `git lfs pull`");
    }
    ModelBuilder builder(name, read_file, limits);
    builder.AddInput(file);
    RETURN_IF_ERROR(format.read_model(contents, builder));
    return builder.Finish();
  });
}

absl::StatusOr<std::vector<std::string>> ListReferencedFiles(const std::string& name,
                                                             const InputFile& file,
                                                             const ReadFileFunction& read_file) {
  return ReadWithContext(name, [&]() -> absl::StatusOr<std::vector<std::string>> {
    ASSIGN_OR_RETURN(const Format format, FindFormat(name));
    std::set<std::string> names;
    const auto read_and_record = [&](const std::string& relative_name) {
      absl::StatusOr<InputFile> reference = read_file(relative_name);
      if (reference.ok()) names.insert(relative_name);
      return reference;
    };
    if (format.read_references != nullptr) {
      RETURN_IF_ERROR(format.read_references(*file.contents, read_and_record));
    }
    return std::vector(names.begin(), names.end());
  });
}

}  // namespace tessera::model
