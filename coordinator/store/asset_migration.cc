#include "coordinator/store/asset_migration.h"

#include <cstdint>
#include <set>
#include <string>
#include <vector>

#include "common/base/sha256.h"
#include "common/system/atomic_file.h"
#include "coordinator/job/source_bundle.h"
#include "coordinator/store/asset_store.h"

namespace tessera::store {
namespace {

absl::Status MoveLargeFiles(proto::SourceBundle& bundle, const std::filesystem::path& directory,
                            std::set<std::string>& written_digests) {
  size_t inline_bytes = 0;
  for (proto::SourceBundle::File& file : *bundle.mutable_files()) {
    if (inline_bytes + file.contents().size() <= job::kMaxInlineBytes) {
      inline_bytes += file.contents().size();
      continue;
    }
    file.set_digest(ComputeSha256(file.contents()));
    file.set_size_bytes(file.contents().size());
    if (written_digests.insert(file.digest()).second) {
      RETURN_IF_ERROR(
          sys::AtomicFile::WriteContents(directory / file.digest(), file.contents(), 0600));
    }
    file.clear_contents();
  }
  return absl::OkStatus();
}

}  // namespace

absl::Status MoveBundleFilesToAssets(SqliteDatabase& database,
                                     const std::filesystem::path& asset_directory) {
  std::vector<int64_t> job_ids;
  RETURN_IF_ERROR(database.ExecuteStatement(
      "SELECT job FROM inputs WHERE length(bundle) > ?", {int64_t{job::kMaxInlineBytes}},
      [&](const SqliteDatabase::Row& row) { job_ids.push_back(row.GetInteger(0)); }));
  if (job_ids.empty()) return absl::OkStatus();
  RETURN_IF_ERROR(CreateAssetDirectory(asset_directory));
  std::set<std::string> written_digests;
  for (const int64_t job_id : job_ids) {
    proto::SourceBundle bundle;
    bool is_parsed = false;
    RETURN_IF_ERROR(database.ExecuteStatement("SELECT bundle FROM inputs WHERE job = ?", {job_id},
                                              [&](const SqliteDatabase::Row& row) {
                                                is_parsed = bundle.ParseFromString(row.GetBlob(0));
                                              }));
    if (!is_parsed) continue;
    RETURN_IF_ERROR(MoveLargeFiles(bundle, asset_directory, written_digests));
    RETURN_IF_ERROR(database.ExecuteStatement("UPDATE inputs SET bundle = ? WHERE job = ?",
                                              {bundle.SerializeAsString(), job_id}));
  }
  return sys::SyncDirectory(asset_directory);
}

}  // namespace tessera::store
