#include "coordinator/store/asset_store.h"

#include <absl/container/flat_hash_set.h>
#include <sys/stat.h>

#include <cerrno>
#include <system_error>

#include "common/base/sha256.h"
#include "common/gml/vm/limits.h"
#include "common/system/atomic_file.h"

namespace tessera::store {
namespace {

namespace fs = std::filesystem;

bool IsDigest(const std::string& text) {
  return text.size() == 64 && text.find_first_not_of("0123456789abcdef") == std::string::npos;
}

std::vector<AssetFile> ListAssetFiles(const proto::SourceBundle& bundle) {
  std::vector<AssetFile> files;
  for (const proto::SourceBundle::File& file : bundle.files()) {
    if (!file.digest().empty()) files.push_back({file.digest(), file.size_bytes()});
  }
  return files;
}

absl::Status ReceiveFile(const fs::path& directory, const AssetFile& asset,
                         AssetStore::Upload::ChunkReader read_chunk) {
  ASSIGN_OR_RETURN(const auto file, sys::AtomicFile::Create(directory / asset.digest, 0600));
  Sha256Hasher hasher;
  uint64_t offset = 0;
  while (offset < asset.size_bytes) {
    ASSIGN_OR_RETURN(const std::string chunk, read_chunk());
    RETURN_IF_ERROR(file->Write(offset, chunk));
    hasher.Update(chunk);
    offset += chunk.size();
  }
  if (offset != asset.size_bytes || hasher.Finish() != asset.digest) {
    return DataLossError("the uploaded data does not match its digest, {}", asset.digest);
  }
  return file->Commit();
}

}  // namespace

AssetStore::Upload::~Upload() {
  const absl::MutexLock lock(&store_.mutex_);
  store_.RemoveReferences(user_id_, files_);
}

absl::Status AssetStore::Upload::ReceiveFiles(ChunkReader read_chunk) {
  if (missing_indices_.empty()) return absl::OkStatus();
  RETURN_IF_ERROR(CreateAssetDirectory(store_.directory_));
  for (const uint32_t index : missing_indices_) {
    RETURN_IF_ERROR(ReceiveFile(store_.directory_, files_[index], read_chunk));
  }
  RETURN_IF_ERROR(sys::SyncDirectory(store_.directory_));
  const absl::MutexLock lock(&store_.mutex_);
  for (const uint32_t index : missing_indices_) {
    store_.users_.at(user_id_).files.at(files_[index].digest).is_uploaded = true;
  }
  return absl::OkStatus();
}

void AssetStore::RestoreJob(uint32_t job_id, job::UserId user_id,
                            const proto::SourceBundle& bundle) {
  std::vector<AssetFile> files = ListAssetFiles(bundle);
  std::erase_if(files, [](const AssetFile& file) { return !IsDigest(file.digest); });
  if (files.empty()) return;
  const absl::MutexLock lock(&mutex_);
  AddReferences(user_id, files);
  for (const AssetFile& file : files) users_.at(user_id).files.at(file.digest).is_uploaded = true;
  jobs_[job_id] = {user_id, std::move(files)};
}

void AssetStore::RemoveUnreferencedFiles() {
  sys::AtomicFile::RemoveStaleTempFiles(directory_);
  const absl::MutexLock lock(&mutex_);
  std::error_code error;
  for (const fs::path& path : fs::directory_iterator(directory_, error)) {
    const std::string name = path.filename();
    if (IsDigest(name) && !user_counts_.contains(name)) fs::remove(path, error);
  }
}

uint64_t AssetStore::CountAddedBytes(job::UserId user_id,
                                     const std::vector<AssetFile>& files) const {
  const absl::MutexLock lock(&mutex_);
  absl::flat_hash_set<std::string> counted_digests;
  uint64_t added_bytes = 0;
  for (const AssetFile& file : files) {
    const UserFile* const entry = FindUserFile(user_id, file.digest);
    if (entry != nullptr && entry->reference_count > 0) continue;
    if (counted_digests.insert(file.digest).second) added_bytes += file.size_bytes;
  }
  return added_bytes;
}

absl::StatusOr<std::unique_ptr<AssetStore::Upload>> AssetStore::BeginUpload(
    job::UserId user_id, std::vector<AssetFile> files) {
  if (directory_.empty()) return FailedPreconditionError("this coordinator has no asset store");
  const absl::MutexLock lock(&mutex_);
  std::vector<uint32_t> missing_indices;
  absl::flat_hash_set<std::string> seen_digests;
  for (uint32_t index = 0; index < files.size(); ++index) {
    const AssetFile& file = files[index];
    const UserFile* const entry = FindUserFile(user_id, file.digest);
    if (!IsDigest(file.digest) || file.size_bytes > gml::kMaxDataFileBytes ||
        (entry != nullptr && entry->size_bytes != file.size_bytes)) {
      return InvalidArgumentError("file {} of the upload has an invalid digest or size", index);
    }
    std::error_code error;
    const bool is_stored = entry != nullptr && entry->is_uploaded &&
                           fs::file_size(directory_ / file.digest, error) == file.size_bytes;
    if (seen_digests.insert(file.digest).second && !is_stored) missing_indices.push_back(index);
  }
  AddReferences(user_id, files);
  std::unique_ptr<Upload> upload(new Upload(*this, user_id, std::move(files)));
  upload->missing_indices_ = std::move(missing_indices);
  return upload;
}

absl::Status AssetStore::AddJob(uint32_t job_id, job::UserId user_id,
                                const proto::SourceBundle& bundle) {
  const absl::MutexLock lock(&mutex_);
  for (const proto::SourceBundle::File& file : bundle.files()) {
    if (file.digest().empty()) continue;
    const UserFile* const entry = FindUserFile(user_id, file.digest());
    if (entry == nullptr || !entry->is_uploaded || entry->size_bytes != file.size_bytes()) {
      return FailedPreconditionError("\"{}\" was not uploaded with the job", file.name());
    }
  }
  std::vector<AssetFile> files = ListAssetFiles(bundle);
  if (files.empty()) return absl::OkStatus();
  AddReferences(user_id, files);
  jobs_[job_id] = {user_id, std::move(files)};
  return absl::OkStatus();
}

void AssetStore::RemoveJob(uint32_t job_id) {
  const absl::MutexLock lock(&mutex_);
  if (const auto job = jobs_.extract(job_id)) {
    RemoveReferences(job.mapped().user_id, job.mapped().files);
  }
}

void AssetStore::RemoveAttachedJob(uint32_t job_id) {
  const absl::MutexLock lock(&mutex_);
  const auto node = jobs_.extract(job_id);
  if (!node) return;
  const JobFiles& job = node.mapped();
  UserState& user = users_.at(job.user_id);
  for (const AssetFile& file : std::exchange(user.retained_files, job.files)) {
    if (!user.files.contains(file.digest)) continue;  // The job had two equal files.
    user.files.at(file.digest).is_retained = false;
    EraseIfUnused(user, file.digest);
  }
  for (const AssetFile& file : job.files) user.files.at(file.digest).is_retained = true;
  RemoveReferences(job.user_id, job.files);
}

uint64_t AssetStore::GetUserBytes(job::UserId user_id) const {
  const absl::MutexLock lock(&mutex_);
  return users_.contains(user_id) ? users_.at(user_id).referenced_bytes : 0;
}

void AssetStore::AddReferences(job::UserId user_id, const std::vector<AssetFile>& files) {
  UserState& user = users_[user_id];
  for (const AssetFile& file : files) {
    const auto [entry, is_new] = user.files.try_emplace(file.digest, UserFile{file.size_bytes});
    if (is_new) ++user_counts_[file.digest];
    if (entry->second.reference_count++ == 0) user.referenced_bytes += entry->second.size_bytes;
  }
}

void AssetStore::RemoveReferences(job::UserId user_id, const std::vector<AssetFile>& files) {
  UserState& user = users_.at(user_id);
  for (const AssetFile& file : files) {
    UserFile& entry = user.files.at(file.digest);
    if (--entry.reference_count == 0) user.referenced_bytes -= entry.size_bytes;
    EraseIfUnused(user, file.digest);
  }
}

void AssetStore::EraseIfUnused(UserState& user, const std::string& digest) {
  const UserFile& entry = user.files.at(digest);
  if (entry.reference_count > 0 || entry.is_retained) return;
  user.files.erase(digest);
  if (--user_counts_.at(digest) > 0) return;
  user_counts_.erase(digest);
  // If this fails, the next start deletes the file.
  std::error_code error;
  fs::remove(directory_ / digest, error);
}

const AssetStore::UserFile* AssetStore::FindUserFile(job::UserId user_id,
                                                     const std::string& digest) const {
  const auto user = users_.find(user_id);
  if (user == users_.end()) return nullptr;
  const auto entry = user->second.files.find(digest);
  return entry == user->second.files.end() ? nullptr : &entry->second;
}

absl::Status CreateAssetDirectory(const fs::path& directory) {
  if (mkdir(directory.c_str(), 0700) == 0) return sys::SyncDirectory(directory / "..");
  if (errno == EEXIST) return absl::OkStatus();
  return SystemError("cannot create the directory {}", directory.string());
}

}  // namespace tessera::store
