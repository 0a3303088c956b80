#include "coordinator/output/conflict_detector.h"

#include <fcntl.h>
#include <sys/stat.h>

#include <array>
#include <ctime>

#include "common/image/codec/image_validation.h"

namespace tessera::output {
namespace {

namespace fs = std::filesystem;

// Returns the latest time at which `path` may have been dated, or the infinite past if it is
// missing. A time without a fraction is assumed to have been truncated by the file system.
absl::Time GetModificationTimeBound(const fs::path& path) {
  struct stat metadata = {};
  if (stat(path.c_str(), &metadata) != 0) return absl::InfinitePast();
  return absl::TimeFromTimespec(metadata.st_mtim) +
         absl::Seconds(metadata.st_mtim.tv_nsec == 0 ? 1 : 0);
}

}  // namespace

bool ConflictDetector::DetectConflict(const proto::ImageBegin& image, const fs::path& path) {
  if (GetModificationTimeBound(path) <= submission_time_.latest) return false;
  const image::ImageFileInfo existing = image::InspectImageFile(path);
  if (!existing.is_intact || existing.digest.empty() || existing.digest == image.digest()) {
    return false;
  }
  const auto job_digest = job_digests_by_path_.find(path.lexically_normal());
  if (job_digest != job_digests_by_path_.end() && job_digest->second == existing.digest)
    return false;
  conflicting_paths_.insert(path.lexically_normal());
  return true;
}

void ConflictDetector::SetFileTime(const fs::path& path) const {
  const std::array times = {timespec{0, UTIME_OMIT}, absl::ToTimespec(submission_time_.earliest)};
  // Some network mounts do not allow this. A fetched file then has the time of its transfer, which
  // can only cause an additional conflict.
  utimensat(AT_FDCWD, path.c_str(), times.data(), 0);
}

void ConflictDetector::RecordImage(const proto::ImageBegin& image, const fs::path& path) {
  conflicting_paths_.erase(path.lexically_normal());
  const absl::Time time = GetModificationTimeBound(path);
  // An earlier `wait` for this job may have measured a slightly lower bound. Its time is kept.
  const absl::Duration tolerance =
      absl::Milliseconds(20) + (submission_time_.latest - submission_time_.earliest);
  if (time < submission_time_.earliest - tolerance) SetFileTime(path);
  if (time > submission_time_.latest) {
    job_digests_by_path_[path.lexically_normal()] = image.digest();
  }
}

}  // namespace tessera::output
