// The large input files of jobs, in one directory, each named after its SHA-256 digest. A file is
// deleted when nothing refers to it. The references are rebuilt from the stored bundles at start,
// so no index can disagree with the job store. Thread-safe.
//
// A user may refer only to files that this user has uploaded, so a digest reveals nothing about
// other users' files, although they share one copy.
#pragma once

#include <absl/container/flat_hash_map.h>
#include <absl/functional/function_ref.h>
#include <absl/synchronization/mutex.h>

#include <cstdint>
#include <filesystem>
#include <map>
#include <memory>
#include <string>
#include <utility>
#include <vector>

#include "common/base/status.h"
#include "coordinator/job/user.h"
#include "proto/job.pb.h"

namespace tessera::store {

struct AssetFile {
  std::string digest;
  uint64_t size_bytes = 0;
};

class AssetStore {
 public:
  // Keeps files from deletion while a client uploads them and starts its job.
  class Upload {
   public:
    // Returns the next part of the file, which is not empty.
    using ChunkReader = absl::FunctionRef<absl::StatusOr<std::string>()>;

    Upload(const Upload&) = delete;
    Upload& operator=(const Upload&) = delete;
    ~Upload();

    // The indices of the files that the user must send. Equal files are listed once.
    const std::vector<uint32_t>& missing_indices() const { return missing_indices_; }
    // Stores the missing files in order, durably. Returns kDataLoss if one does not match its
    // digest.
    absl::Status ReceiveFiles(ChunkReader read_chunk);

   private:
    friend class AssetStore;
    Upload(AssetStore& store, job::UserId user_id, std::vector<AssetFile> files)
        : store_(store), user_id_(user_id), files_(std::move(files)) {}

    AssetStore& store_;
    const job::UserId user_id_;
    const std::vector<AssetFile> files_;
    std::vector<uint32_t> missing_indices_;
  };

  // If `directory` is empty, the store accepts no files.
  explicit AssetStore(std::filesystem::path directory) : directory_(std::move(directory)) {}

  const std::filesystem::path& directory() const { return directory_; }

  // At start, call RestoreJob for every stored job, and then RemoveUnreferencedFiles.
  void RestoreJob(uint32_t job_id, job::UserId user_id, const proto::SourceBundle& bundle);
  void RemoveUnreferencedFiles();

  // Returns the amount by which BeginUpload would raise GetUserBytes.
  uint64_t CountAddedBytes(job::UserId user_id, const std::vector<AssetFile>& files) const;
  // Fails if a digest is malformed. The store must outlive the result.
  absl::StatusOr<std::unique_ptr<Upload>> BeginUpload(job::UserId user_id,
                                                      std::vector<AssetFile> files);

  // Fails unless the user has uploaded each file to which `bundle` refers by digest.
  absl::Status AddJob(uint32_t job_id, job::UserId user_id, const proto::SourceBundle& bundle);
  // Does nothing if the store does not have the job.
  void RemoveJob(uint32_t job_id);
  // Like RemoveJob, but retains the job's files, outside the user's quota, until that user's next
  // attached job with files ends. So repeating `render --join` uploads nothing.
  void RemoveAttachedJob(uint32_t job_id);

  // Returns the size of the distinct files of the user's jobs and uploads.
  uint64_t GetUserBytes(job::UserId user_id) const;

 private:
  struct UserFile {
    uint64_t size_bytes;
    int reference_count = 0;  // of jobs and uploads
    bool is_retained = false;
    bool is_uploaded = false;
  };
  struct UserState {
    absl::flat_hash_map<std::string, UserFile> files;  // by digest
    uint64_t referenced_bytes = 0;
    std::vector<AssetFile> retained_files;
  };
  struct JobFiles {
    job::UserId user_id;
    std::vector<AssetFile> files;
  };

  void AddReferences(job::UserId user_id, const std::vector<AssetFile>& files)
      ABSL_EXCLUSIVE_LOCKS_REQUIRED(mutex_);
  void RemoveReferences(job::UserId user_id, const std::vector<AssetFile>& files)
      ABSL_EXCLUSIVE_LOCKS_REQUIRED(mutex_);
  // Erases the user's entry for `digest` if it is unused, and deletes the file with the last entry.
  void EraseIfUnused(UserState& user, const std::string& digest)
      ABSL_EXCLUSIVE_LOCKS_REQUIRED(mutex_);
  // Returns null if the user has no entry for `digest`.
  const UserFile* FindUserFile(job::UserId user_id, const std::string& digest) const
      ABSL_SHARED_LOCKS_REQUIRED(mutex_);

  const std::filesystem::path directory_;
  mutable absl::Mutex mutex_;
  std::map<job::UserId, UserState> users_ ABSL_GUARDED_BY(mutex_);
  // The number of users that have an entry for each digest.
  absl::flat_hash_map<std::string, int> user_counts_ ABSL_GUARDED_BY(mutex_);
  absl::flat_hash_map<uint32_t, JobFiles> jobs_ ABSL_GUARDED_BY(mutex_);
};

// Creates the directory of an AssetStore, private to its owner, if it does not exist.
absl::Status CreateAssetDirectory(const std::filesystem::path& directory);

}  // namespace tessera::store
