#include "coordinator/launch/worker_package.h"

#include <absl/strings/str_split.h>
#include <libdeflate.h>

#include <filesystem>
#include <set>

#include "common/base/sha256.h"
#include "common/system/executable_paths.h"
#include "common/system/subprocess.h"

namespace tessera::launch {
namespace {

namespace fs = std::filesystem;

// Returns the paths of the worker and its libraries, which the dynamic loader lists as it does for
// ldd. Each line is `NAME => PATH (ADDRESS)` or `PATH (ADDRESS)`.
absl::StatusOr<std::set<fs::path>> ListWorkerFiles() {
  std::vector<std::string> command = sys::MakeWorkerCommand({});
  command.insert(command.begin(),
                 {"sh", "-c", R"(LD_PRELOAD= LD_TRACE_LOADED_OBJECTS=1 "$@")", "sh"});
  const absl::StatusOr<std::string> listing = sys::CaptureOutput(command);
  if (!listing.ok()) {
    return ReplaceMessage(listing.status(), "cannot list the libraries of " +
                                                sys::GetWorkerExecutablePath().string());
  }
  std::set<fs::path> files = {sys::GetWorkerExecutablePath()};
  for (const absl::string_view line : absl::StrSplit(*listing, '\n')) {
    const size_t arrow_offset = line.find("=> ");
    const size_t path_offset =
        line.find('/', arrow_offset == absl::string_view::npos ? 0 : arrow_offset);
    if (path_offset == absl::string_view::npos) continue;
    files.emplace(std::string(line.substr(path_offset, line.rfind(" (") - path_offset)));
  }
  return files;
}

}  // namespace

absl::StatusOr<std::unique_ptr<WorkerPackage>> WorkerPackage::Create() {
  ASSIGN_OR_RETURN(const std::set<fs::path> files, ListWorkerFiles());
  std::vector<std::string> command = {
      "tar",        "--create",        "--file=-",  "--dereference", "--no-unquote",
      "--mtime=@0", "--numeric-owner", "--owner=0", "--group=0",     "--mode=755"};
  for (const fs::path& file : files) {
    command.insert(command.end(), {"--directory", file.parent_path(), file.filename()});
  }
  ASSIGN_OR_RETURN(std::string tar, sys::CaptureOutput(command));
  return std::unique_ptr<WorkerPackage>(new WorkerPackage(std::move(tar)));
}

WorkerPackage::WorkerPackage(std::string tar)
    : digest_(ComputeSha256(tar).substr(0, 32)), archive_(std::move(tar)) {}

const std::string& WorkerPackage::archive() const {
  std::call_once(compress_once_, [this] {
    libdeflate_compressor* const compressor = libdeflate_alloc_compressor(1);
    std::string gzip(libdeflate_gzip_compress_bound(compressor, archive_.size()), '\0');
    const size_t size = libdeflate_gzip_compress(compressor, archive_.data(), archive_.size(),
                                                 gzip.data(), gzip.size());
    libdeflate_free_compressor(compressor);
    archive_ = gzip.substr(0, size);
  });
  return archive_;
}

}  // namespace tessera::launch
