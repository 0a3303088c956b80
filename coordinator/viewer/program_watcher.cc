// Files are polled. Unlike inotify, that works on network file systems, and it needs no special
// case for an editor that saves by renaming, or for an include that does not exist yet.

#include "coordinator/viewer/program_watcher.h"

#include <absl/time/clock.h>
#include <sys/stat.h>

#include <algorithm>
#include <map>
#include <mutex>
#include <tuple>
#include <utility>

#include "common/gml/frontend/disk_file_system.h"

namespace tessera::viewer {
namespace {

constexpr double kMinPollIntervalSeconds = 0.02;
constexpr double kMaxPollIntervalSeconds = 0.5;
// Limits the processor time for a program of thousands of files.
constexpr double kMaxPollDutyCycle = 0.05;
constexpr double kWaitTimeoutSeconds = 20;

// Returns a value that changes when the file is written or replaced. It is all zeros for a missing
// file.
auto GetFileVersion(const std::string& name) {
  struct stat status = {};
  stat(name.c_str(), &status);
  return std::tuple(status.st_ino, status.st_size, status.st_ctim.tv_sec, status.st_ctim.tv_nsec);
}

}  // namespace

// Reads from the disk, and records the result of each distinct access. Thread-safe, because a
// program reads the files of a frame when that frame is evaluated.
class ProgramWatcher::RecordingFileSystem : public gml::FileSystem {
 public:
  explicit RecordingFileSystem(const ProgramSpec& spec)
      : disk_(spec.main_file, spec.include_directories) {}

  absl::StatusOr<std::string> ResolveInclude(const std::string& includer,
                                             const std::string& spelling) override {
    const std::scoped_lock lock(mutex_);
    absl::StatusOr<std::string> resolved = disk_.ResolveInclude(includer, spelling);
    resolved_names_.try_emplace({includer, spelling}, resolved);
    return resolved;
  }

  absl::StatusOr<std::string> ReadContents(const std::string& name) override {
    const std::scoped_lock lock(mutex_);
    file_versions_.try_emplace(name, GetFileVersion(name));
    return disk_.ReadContents(name);
  }

  // Returns whether any recorded access would now have another result.
  bool HasChanged() {
    const std::scoped_lock lock(mutex_);
    const auto has_new_version = [](const auto& entry) {
      return GetFileVersion(entry.first) != entry.second;
    };
    const auto has_new_name = [this](const auto& entry) {
      return disk_.ResolveInclude(entry.first.first, entry.first.second) != entry.second;
    };
    return std::ranges::any_of(file_versions_, has_new_version) ||
           std::ranges::any_of(resolved_names_, has_new_name);
  }

 private:
  std::mutex mutex_;
  gml::DiskFileSystem disk_;
  // Keyed by the includer and the spelling.
  std::map<std::pair<std::string, std::string>, absl::StatusOr<std::string>> resolved_names_;
  std::map<std::string, decltype(GetFileVersion(""))> file_versions_;
};

ProgramWatcher::ProgramWatcher(ProgramSpec spec) : spec_(std::move(spec)) {
  AddRevision();
  thread_ = std::jthread([this](const std::stop_token& stop) { PollFiles(stop); });
}

ProgramRevision ProgramWatcher::current_revision() const {
  const absl::MutexLock lock(&mutex_);
  return revision_;
}

void ProgramWatcher::OnRevisionChange(uint64_t known_revision,
                                      std::function<void(uint64_t)> callback) {
  const absl::MutexLock lock(&mutex_);
  if (revision_.id != known_revision) return callback(revision_.id);
  if (waiter_) waiter_->callback(revision_.id);
  waiter_ = Waiter{known_revision, std::move(callback)};
}

absl::StatusOr<std::shared_ptr<const gml::Program>> ProgramWatcher::LoadProgram() {
  file_system_ = std::make_shared<RecordingFileSystem>(spec_);
  ASSIGN_OR_RETURN(std::unique_ptr<gml::Program> program,
                   gml::LoadProgram(spec_.main_file, spec_.defines, *file_system_, spec_.gamma,
                                    spec_.compile_options));
  // The deleter keeps the file system alive for as long as the program can run.
  return std::shared_ptr<const gml::Program>(
      program.release(),
      [file_system = file_system_](const gml::Program* pointer) { delete pointer; });
}

void ProgramWatcher::AddRevision() {
  auto program = LoadProgram();
  const absl::MutexLock lock(&mutex_);
  revision_ = {revision_.id + 1, std::move(program)};
}

void ProgramWatcher::PollFiles(const std::stop_token& stop) {
  while (!stop.stop_requested()) {
    const Stopwatch stopwatch;
    const bool has_changed = file_system_->HasChanged();
    const double interval_seconds = std::clamp(stopwatch.elapsed_seconds() / kMaxPollDutyCycle,
                                               kMinPollIntervalSeconds, kMaxPollIntervalSeconds);
    if (has_changed) AddRevision();
    absl::ReleasableMutexLock lock(&mutex_);
    if (waiter_ && (waiter_->known_revision != revision_.id ||
                    waiter_->wait_time.elapsed_seconds() > kWaitTimeoutSeconds)) {
      waiter_->callback(revision_.id);
      waiter_.reset();
    }
    lock.Release();
    absl::SleepFor(absl::Seconds(interval_seconds));
  }
}

}  // namespace tessera::viewer
