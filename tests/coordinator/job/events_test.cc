#include "coordinator/job/events.h"

#include <gtest/gtest.h>

#include <string>

#include "common/system/exit_code.h"

namespace tessera::test {
namespace {

constexpr const char* kDiagnostic = "a.gml:2:3: error: message\n  1 oops\n    ^";

SourceLocation MakeLocation() { return {"a.gml", 2, 3, "  1 oops\n    ^"}; }

TEST(JobEvents, PreserveCodeLocationAndNotes) {
  for (const absl::Status& status :
       {absl::OkStatus(), InvalidArgumentError("no location"), MakePreformattedError(kDiagnostic),
        AddNote(AddNote(AddLocation(ResourceExhaustedError("caf\xE9"), MakeLocation()), "a"),
                "b")}) {
    proto::JobEvent event;
    ASSERT_TRUE(event.ParseFromString(job::MakeResultEvent(status).SerializeAsString()));
    EXPECT_EQ(job::GetStatus(event.result()), status);
    job::SetStatus(*event.mutable_frame_end(), status);
    EXPECT_EQ(job::GetStatus(event.frame_end()), status);
    EXPECT_EQ(event.frame_end().error_message(), GetMessage(status));
  }
}

TEST(JobEvents, NeverReportJobErrorAsUnavailable) {
  proto::JobResult result;
  job::SetStatus(result, UnavailableError("message"));
  EXPECT_EQ(job::GetStatus(result), AbortedError("message"));
  result.set_status_code(static_cast<int>(absl::StatusCode::kUnavailable));
  EXPECT_EQ(job::GetStatus(result), AbortedError("message"));
}

// Tessera 0.1.0 stored code 3 for a formatted diagnostic, code 2 for most other errors, and no
// ErrorDetail.
TEST(JobEvents, PrintErrorsStoredByFirstRelease) {
  proto::FrameEnd frame_end;
  frame_end.set_status_code(3);
  frame_end.set_error_message(kDiagnostic);
  EXPECT_EQ(sys::FormatErrorMessage("tessera", job::GetStatus(frame_end)), kDiagnostic);
  frame_end.set_status_code(2);
  frame_end.set_error_message("message");
  EXPECT_EQ(sys::FormatErrorMessage("tessera", job::GetStatus(frame_end)),
            "tessera: error: message");
}

TEST(JobEvents, PrintCallLocationInStoredFormat) {
  proto::ImageBegin image;
  job::SetCallLocation(image, MakeLocation());
  EXPECT_EQ(image.source_location(), "a.gml:2:3");
  EXPECT_EQ(
      sys::FormatErrorMessage("tessera", job::AddCallLocation(NotFoundError("message"), image)),
      kDiagnostic);
}

}  // namespace
}  // namespace tessera::test
