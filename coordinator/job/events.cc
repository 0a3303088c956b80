#include "coordinator/job/events.h"

#include <optional>
#include <string>

namespace tessera::job {
namespace {

// `Message` is FrameEnd or JobResult.
template <typename Message>
void SerializeStatus(const absl::Status& status, Message& message) {
  message.set_status_code(
      static_cast<int>(absl::IsUnavailable(status) ? absl::StatusCode::kAborted : status.code()));
  message.set_error_message(GetMessage(status));
  message.clear_error_detail();
  if (status.ok() || IsPreformatted(status)) return;

  proto::ErrorDetail& detail = *message.mutable_error_detail();
  detail.set_message(std::string(status.message()));
  if (const std::optional<SourceLocation> location = GetLocation(status)) {
    detail.mutable_location()->set_file(location->file);
    detail.mutable_location()->set_line(location->line);
    detail.mutable_location()->set_column(location->column);
    detail.mutable_location()->set_excerpt(location->excerpt);
  }
  for (const std::string& note : GetNotes(status)) detail.add_notes(note);
}

template <typename Message>
absl::Status DeserializeStatus(const Message& message) {
  auto code = static_cast<absl::StatusCode>(message.status_code());
  if (code == absl::StatusCode::kUnavailable) code = absl::StatusCode::kAborted;
  if (!message.has_error_detail()) {
    return code == absl::StatusCode::kInvalidArgument
               ? MakePreformattedError(message.error_message())
               : absl::Status(code, message.error_message());
  }

  const proto::ErrorDetail& detail = message.error_detail();
  absl::Status status(code, detail.message());
  if (detail.has_location()) {
    const auto& location = detail.location();
    status = AddLocation(status,
                         {location.file(), location.line(), location.column(), location.excerpt()});
  }
  for (const std::string& note : detail.notes()) status = AddNote(status, note);
  return status;
}

}  // namespace

void SetStatus(proto::FrameEnd& frame_end, const absl::Status& status) {
  SerializeStatus(status, frame_end);
}

void SetStatus(proto::JobResult& result, const absl::Status& status) {
  SerializeStatus(status, result);
}

absl::Status GetStatus(const proto::FrameEnd& frame_end) { return DeserializeStatus(frame_end); }

absl::Status GetStatus(const proto::JobResult& result) { return DeserializeStatus(result); }

void SetCallLocation(proto::ImageBegin& image, const SourceLocation& location) {
  image.set_source_location(location.FormatPosition());
  image.set_source_excerpt(location.excerpt);
}

absl::Status AddCallLocation(const absl::Status& error, const proto::ImageBegin& image) {
  return MakePreformattedError(FormatDiagnostic(image.source_location(), "error", GetMessage(error),
                                                image.source_excerpt()));
}

proto::JobEvent MakeResultEvent(const absl::Status& status) {
  proto::JobEvent event;
  SetStatus(*event.mutable_result(), status);
  return event;
}

}  // namespace tessera::job
