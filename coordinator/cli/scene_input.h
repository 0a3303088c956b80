// The scene that a command reads, and its conversion to a job.
#pragma once

#include <string>
#include <vector>

#include "common/base/status.h"
#include "coordinator/job/evaluator.h"
#include "proto/job.pb.h"

namespace tessera::cli {

struct FrontEndOptions {
  std::vector<std::string> defines;
  std::vector<std::string> include_directories;
};

// The options that `render`, `submit` and `view` share.
struct SceneOptions {
  std::string scene_path = "-";
  FrontEndOptions front_end;
  proto::JobOptions job;
  int priority = 0;
  std::string job_name;
};

using job::GetCompileOptions;

// Returns the front end's name for `scene_path`, in which "-" is standard input.
std::string GetMainFileName(const std::string& scene_path);

// Compiles the scene, and returns a job that lists every file of its frames, for
// client::AssetUpload. If `checks_first_frame` is set, it also evaluates that frame.
absl::StatusOr<proto::Job> BundleJob(const SceneOptions& options, bool checks_first_frame);

}  // namespace tessera::cli
