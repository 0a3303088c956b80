#include "coordinator/job/source_bundle.h"

#include <system_error>

#include "common/base/sha256.h"
#include "common/gml/frontend/disk_file_system.h"
#include "common/system/file_io.h"

namespace tessera::job {
namespace {

// False for standard input, a pipe and the built-in library, which an upload cannot read again.
bool IsRegularFile(const std::string& name) {
  std::error_code error;
  return name != gml::kStdinFileName && std::filesystem::is_regular_file(name, error);
}

}  // namespace

absl::StatusOr<std::string> RecordingFileSystem::ResolveInclude(const std::string& includer,
                                                                const std::string& spelling) {
  ASSIGN_OR_RETURN(std::string name, file_system_.ResolveInclude(includer, spelling));
  if (!recorded_includes_.emplace(includer, spelling).second) return name;
  proto::SourceBundle::Include& include = *bundle_.add_includes();
  include.set_includer(includer);
  include.set_spelling(spelling);
  include.set_resolved_name(name);
  return name;
}

absl::StatusOr<std::string> RecordingFileSystem::ReadContents(const std::string& name) {
  ASSIGN_OR_RETURN(std::string contents, file_system_.ReadContents(name));
  if (!recorded_names_.insert(name).second) return contents;
  proto::SourceBundle::File& file = *bundle_.add_files();
  file.set_name(name);
  if (inline_bytes_ + contents.size() <= kMaxInlineBytes || !IsRegularFile(name)) {
    file.set_contents(contents);
    inline_bytes_ += contents.size();
  } else {
    file.set_digest(ComputeSha256(contents));
    file.set_size_bytes(contents.size());
  }
  return contents;
}

absl::Status RecordingFileSystem::RecordUnreadFiles() {
  for (const proto::SourceBundle::Include& include : bundle_.includes()) {
    if (recorded_names_.contains(include.resolved_name())) continue;
    RETURN_IF_ERROR(ReadContents(include.resolved_name()).status());
  }
  return absl::OkStatus();
}

BundleFileSystem::BundleFileSystem(const proto::SourceBundle& bundle,
                                   std::filesystem::path asset_directory)
    : asset_directory_(std::move(asset_directory)) {
  for (const auto& include : bundle.includes()) {
    resolved_includes_[{include.includer(), include.spelling()}] = include.resolved_name();
  }
  for (const auto& file : bundle.files()) files_[file.name()] = &file;
}

absl::StatusOr<std::string> BundleFileSystem::ResolveInclude(const std::string& includer,
                                                             const std::string& spelling) {
  const auto entry = resolved_includes_.find(std::pair(includer, spelling));
  if (entry == resolved_includes_.end())
    return NotFoundError("\"{}\" was not sent with the job", spelling);
  return entry->second;
}

absl::StatusOr<std::string> BundleFileSystem::ReadContents(const std::string& name) {
  const auto entry = files_.find(name);
  if (entry == files_.end()) return NotFoundError("\"{}\" was not sent with the job", name);
  const proto::SourceBundle::File& file = *entry->second;
  if (file.digest().empty()) return file.contents();

  const std::filesystem::path path = asset_directory_ / file.digest();
  std::error_code error;
  if (std::filesystem::file_size(path, error) == file.size_bytes()) {
    ASSIGN_OR_RETURN(std::string contents, sys::ReadFile(path, file.size_bytes()));
    if (ComputeSha256(contents) == file.digest()) return contents;
  }
  if (!error) std::filesystem::remove(path, error);
  return DataLossError(
      "the coordinator's copy of \"{}\" is missing or corrupt; submit the job again", name);
}

}  // namespace tessera::job
