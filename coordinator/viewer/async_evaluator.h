// Evaluates one frame of a program on a background thread. It captures the scene of one `render` or
// `preview` call, and continues to list the remaining calls while that scene is rendered.
#pragma once

#include <condition_variable>
#include <cstdint>
#include <functional>
#include <memory>
#include <mutex>
#include <stop_token>
#include <string>
#include <thread>
#include <vector>

#include "common/gml/frontend/program.h"
#include "common/gml/program_messages.h"
#include "common/gml/vm/interpreter.h"
#include "common/scene/scene.h"
#include "proto/job.pb.h"

namespace tessera::viewer {

inline constexpr size_t kMaxListedCalls = 10'000;

struct RenderCallSummary {
  size_t index = 0;
  // The output file name, or the source location of a `preview` call.
  std::string label;
  // Empty for a `preview` call.
  std::string output_name;
  // Unique among the calls of one run. An edit on another line does not change it, unless that adds
  // or removes an identical call.
  std::string fingerprint;
};

struct EvaluatedScene {
  std::shared_ptr<const gml::Program> program;
  std::shared_ptr<const scene::Scene> scene;
  RenderCallSummary call;
  bool is_preview = false;
  // The gamma of the call's output image. A `preview` has that of an 8-bit file.
  proto::Gamma gamma;
  int sample_count = 1;
};

struct RenderCallList {
  std::vector<RenderCallSummary> calls;
  gml::ProgramMessages messages;
  // The error that ended the program, if any.
  absl::Status status;
};

class AsyncEvaluator {
 public:
  // `options` override those of the scene, as for `tessera render`.
  AsyncEvaluator(std::shared_ptr<const gml::Program> program, proto::JobOptions options,
                 int64_t frame_number, size_t call_index);

  // Blocks until the scene of call `call_index` is captured. Returns the program's error if it
  // fails first, kNotFound if there is no such call, or kCancelled if `stop` is requested.
  absl::StatusOr<EvaluatedScene> WaitForScene(const std::stop_token& stop);
  // Calls `callback` once, when the program has ended. The list's status is kCancelled if the
  // evaluator is destroyed first, or if a later call replaces `callback`: as in
  // ProgramWatcher::OnRevisionChange, only one request waits at a time.
  void OnCallListReady(std::function<void(const RenderCallList&)> callback);

 private:
  absl::Status RunProgram(int64_t frame_number, size_t call_index, const std::stop_token& stop);
  absl::Status CaptureScene(const gml::Interpreter& interpreter, bool is_preview);

  const std::shared_ptr<const gml::Program> program_;
  const proto::JobOptions options_;
  std::mutex mutex_;
  std::condition_variable_any state_changed_;
  EvaluatedScene evaluated_scene_;
  bool is_finished_ = false;
  RenderCallList call_list_;  // Only `thread_` accesses it until `is_finished_` is set.
  std::function<void(const RenderCallList&)> callback_;
  std::jthread thread_;
};

inline absl::Status MakeSupersededError() {
  return absl::CancelledError("superseded by a later request");
}

}  // namespace tessera::viewer
