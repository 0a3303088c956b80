// Runs a GML program for one frame, and returns a RenderRequest for each `render` call.
#pragma once

#include <cstdint>
#include <optional>
#include <stop_token>
#include <string>
#include <utility>

#include "common/gml/frontend/program.h"
#include "common/gml/vm/interpreter.h"
#include "coordinator/job/render_request.h"
#include "coordinator/job/shutter_evaluator.h"
#include "proto/job.pb.h"

namespace tessera::job {

// Returns the digest in an image file's metadata, which --resume compares. It covers every input
// that affects the file's contents.
std::string ComputeImageDigest(const HashedScene& scene, const image::ImageHeader& header,
                               uint32_t renderer_revision);

inline gml::CompileOptions GetCompileOptions(const proto::JobOptions& options) {
  return {.limits = gml::Limits(options.limit_factor()),
          .environment_file = options.scene_overrides().environment_file()};
}

// Makes the FileSystem of `program` resolve each file that any frame of the job reads, including
// those that models refer to. It keeps none of them in memory.
absl::Status ReadFrameFiles(const gml::Program& program, const proto::JobOptions& options);

// Evaluates the job's first frame, and returns its error.
absl::Status CheckFirstFrame(const gml::Program& program, const proto::JobOptions& options,
                             std::stop_token stop_token = {});

// An evaluator must be used and destroyed on one thread.
class Evaluator {
 public:
  // `program` and `options` must outlive the evaluator.
  Evaluator(const gml::Program& program, const proto::JobOptions& options,
            gml::FrameTime frame_time = {}, std::stop_token stop_token = {})
      : program_(program),
        options_(options),
        stop_token_(std::move(stop_token)),
        interpreter_(program.functions, stop_token_, program.limits),
        shutter_evaluator_(program, options, frame_time, stop_token_) {
    interpreter_.SetFrameTime(frame_time);
  }

  // Returns nullopt at the end of the program. Must not be called after that, or after an error.
  absl::StatusOr<std::optional<RenderRequest>> EvaluateNextRequest();

  // Returns the output of `print` and the warnings since the previous call.
  gml::ProgramMessages TakeMessages() { return std::exchange(messages_, {}); }

 private:
  bool ExceedsRenderCallLimit() const;
  absl::StatusOr<RenderRequest> MakeRenderRequest();

  const gml::Program& program_;
  const proto::JobOptions& options_;
  const std::stop_token stop_token_;
  gml::Interpreter interpreter_;
  ShutterEvaluator shutter_evaluator_;
  gml::ProgramMessages messages_;
  size_t render_call_count_ = 0;
};

}  // namespace tessera::job
