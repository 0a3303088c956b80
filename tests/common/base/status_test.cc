#include "common/base/status.h"

#include <gmock/gmock.h>

#include <cerrno>

#include "common/base/diagnostic.h"
#include "common/system/exit_code.h"

namespace tessera::test {
namespace {

SourceLocation MakeLocation() { return {"a:1: b\n.gml", 12, 3, "  1 oops\n    ^"}; }

TEST(Status, SystemErrorDerivesCodeFromErrno) {
  errno = ENOENT;
  EXPECT_EQ(SystemError("cannot read {}", "a"),
            NotFoundError("cannot read a: No such file or directory"));
  errno = ENOSPC;
  EXPECT_EQ(SystemError("cannot write").code(), absl::StatusCode::kResourceExhausted);
}

TEST(Status, SystemErrorIsNeverOkOrUnavailable) {
  for (int error_number = 0; error_number < 200; ++error_number) {
    errno = error_number;
    EXPECT_THAT(SystemError("failed").code(),
                testing::Not(testing::AnyOf(absl::StatusCode::kOk, absl::StatusCode::kUnavailable)))
        << error_number;
  }
}

TEST(Status, AddContextKeepsCodeLocationAndNotes) {
  EXPECT_TRUE(AddContext(absl::OkStatus(), "context").ok());
  EXPECT_EQ(AddContext(DataLossError("truncated"), "frame {}", 7),
            DataLossError("frame 7: truncated"));
  EXPECT_EQ(AddContext(AddNote(MakeLocation().MakeError("inner"), "note"), "outer"),
            AddNote(MakeLocation().MakeError("outer: inner"), "note"));
}

TEST(Status, LocationIsReturnedUnescaped) {
  const SourceLocation location =
      GetLocation(MakeLocation().MakeError("message")).value_or(SourceLocation());
  EXPECT_EQ(location.file, "a:1: b\n.gml");
  EXPECT_EQ(location.line, 12);
  EXPECT_EQ(location.column, 3);
  EXPECT_EQ(location.excerpt, MakeLocation().excerpt);
}

TEST(Status, PrefixDependsOnLocationAndNotOnCode) {
  EXPECT_EQ(sys::FormatErrorMessage("tessera", InvalidArgumentError("a.gml:1:1: x")),
            "tessera: error: a.gml:1:1: x");
  const absl::Status error = AddLocation(NotFoundError("x\ny"), MakeLocation());
  EXPECT_EQ(sys::FormatErrorMessage("tessera", AddNote(AddNote(error, "first"), "second")),
            "a:1: b\\x0A.gml:12:3: error: x\\x0Ay\n  1 oops\n    ^\nfirst\nsecond");
}

TEST(StatusDeathTest, CheckPrintsCondition) {
  GTEST_FLAG_SET(death_test_style, "threadsafe");
  const int row_count = 0;
  EXPECT_DEATH(TESSERA_CHECK(row_count > 0), "status_test.cc:.*check failed: row_count > 0");
}

}  // namespace
}  // namespace tessera::test
