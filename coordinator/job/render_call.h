// Steps a GML interpreter from one `render` or `preview` call to the next, and applies a job's
// options to the scene of a call.
#pragma once

#include <cstdint>
#include <string>

#include "common/base/diagnostic.h"
#include "common/base/status.h"
#include "common/gml/frontend/program.h"
#include "common/gml/program_messages.h"
#include "common/gml/vm/interpreter.h"
#include "common/scene/scene.h"
#include "proto/job.pb.h"

namespace tessera::job {

inline constexpr uint32_t kDefaultShutterStepCount = 32;

// Returns the greatest number of shutter steps for an image, which is 1 without motion blur.
inline uint32_t GetMaxShutterStepCount(const proto::SceneOverrides& overrides) {
  if (overrides.shutter() == 0) return 1;
  return overrides.shutter_step_count() == 0 ? kDefaultShutterStepCount
                                             : overrides.shutter_step_count();
}

inline gml::FrameTime ComputeFrameTime(int64_t frame_number, double frames_per_second) {
  return {frame_number, static_cast<double>(frame_number) / frames_per_second};
}

// Starts or resumes `interpreter`, which runs `program`. Starting loads the files of its frame.
// Returns kRender, kPreview or kFinished, or the program's runtime error with its source location.
// The output of `print` and any warnings are appended to `messages`, unless that is null.
absl::StatusOr<gml::Interpreter::StopReason> RunToNextRenderCall(
    gml::Interpreter& interpreter, const gml::Program& program,
    gml::ProgramMessages* messages = nullptr);

// Applies the size, depth, field of view and camera of `options` to `scene`, which is from
// `program`.
absl::Status ApplyViewOverrides(const gml::Program& program, const proto::JobOptions& options,
                                scene::Scene& scene);

struct RenderCall {
  std::string file_name;
  scene::Scene scene;              // within the limits, and with no shutter steps
  proto::RenderSettings settings;  // resolved, but not validated
};

// Returns the `render` call at which `interpreter` is stopped, with the overrides in `options`.
absl::StatusOr<RenderCall> BuildRenderCall(const gml::Interpreter& interpreter,
                                           const gml::Program& program,
                                           const proto::JobOptions& options);

// Returns the location of the call at which `interpreter` is stopped.
SourceLocation GetRenderCallLocation(const gml::Interpreter& interpreter,
                                     const gml::Program& program);

// Returns `cause` as a runtime error at the call at which `interpreter` is stopped. The status code
// is that of `cause`.
absl::Status MakeRenderCallError(const gml::Interpreter& interpreter, const gml::Program& program,
                                 const absl::Status& cause);

}  // namespace tessera::job
