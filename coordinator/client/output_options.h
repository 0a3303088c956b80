// The options that control how a client writes a job's images and reports its progress.
#pragma once

#include <filesystem>

namespace tessera::client {

struct OutputOptions {
  std::filesystem::path output_directory;
  // Empty if no video is requested.
  std::filesystem::path video_path;
  // Whether to reuse existing files that are intact and have the expected digest.
  bool resume = false;
  // Whether to replace images that are dated after the job's submission.
  bool overwrite = false;
  bool print_statistics = false;
  bool quiet = false;
};

}  // namespace tessera::client
