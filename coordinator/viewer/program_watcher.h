// Recompiles a program whenever one of its files changes. Thread-safe.
#pragma once

#include <absl/synchronization/mutex.h>

#include <cstdint>
#include <functional>
#include <memory>
#include <optional>
#include <string>
#include <thread>
#include <vector>

#include "common/base/stopwatch.h"
#include "common/gml/frontend/program.h"

namespace tessera::viewer {

struct ProgramSpec {
  std::string main_file;
  std::vector<std::string> defines;
  std::vector<std::string> include_directories;
  proto::Gamma gamma;
  gml::CompileOptions compile_options;
};

struct ProgramRevision {
  uint64_t id = 0;
  absl::StatusOr<std::shared_ptr<const gml::Program>> program;
};

class ProgramWatcher {
 public:
  explicit ProgramWatcher(ProgramSpec spec);

  const ProgramSpec& spec() const { return spec_; }
  ProgramRevision current_revision() const;
  // Calls `callback` with the current revision id once that differs from `known_revision`, or after
  // a timeout of 20 s. A later call ends the wait too, since each wait occupies one of the few
  // connections that all of a browser's tabs share.
  void OnRevisionChange(uint64_t known_revision, std::function<void(uint64_t)> callback);

 private:
  class RecordingFileSystem;
  struct Waiter {
    uint64_t known_revision;
    std::function<void(uint64_t)> callback;
    Stopwatch wait_time;
  };

  absl::StatusOr<std::shared_ptr<const gml::Program>> LoadProgram();
  void AddRevision();
  void PollFiles(const std::stop_token& stop);

  const ProgramSpec spec_;
  // That of the last compilation. Only `thread_` accesses this pointer.
  std::shared_ptr<RecordingFileSystem> file_system_;
  mutable absl::Mutex mutex_;
  ProgramRevision revision_ ABSL_GUARDED_BY(mutex_);
  std::optional<Waiter> waiter_ ABSL_GUARDED_BY(mutex_);
  std::jthread thread_;
};

}  // namespace tessera::viewer
