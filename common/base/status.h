// Invalid input and system failures are returned as absl::Status, with a typed code and a message
// for the user. A violated invariant is a bug, and aborts the process.
#pragma once

#include <absl/status/status.h>
#include <absl/status/statusor.h>
#include <fmt/core.h>

#include <cerrno>
#include <cstdio>
#include <cstdlib>
#include <source_location>
#include <string>
#include <string_view>
#include <system_error>
#include <utility>

namespace tessera {

// Returns a status with `kCode` and a formatted message, as in `NotFoundError("no job {}", id)`.
template <absl::StatusCode kCode>
struct ErrorFactory {
  template <typename... Arguments>
  absl::Status operator()(fmt::format_string<Arguments...> format, Arguments&&... arguments) const {
    return {kCode, fmt::format(format, std::forward<Arguments>(arguments)...)};
  }
};

// The input is malformed or out of range, whatever the state of the system.
inline constexpr ErrorFactory<absl::StatusCode::kInvalidArgument> InvalidArgumentError;
inline constexpr ErrorFactory<absl::StatusCode::kNotFound> NotFoundError;
inline constexpr ErrorFactory<absl::StatusCode::kAlreadyExists> AlreadyExistsError;
inline constexpr ErrorFactory<absl::StatusCode::kPermissionDenied> PermissionDeniedError;
// A stated limit is exceeded, or memory or disk space has run out.
inline constexpr ErrorFactory<absl::StatusCode::kResourceExhausted> ResourceExhaustedError;
// The request is valid, but not in the current state.
inline constexpr ErrorFactory<absl::StatusCode::kFailedPrecondition> FailedPreconditionError;
// A job or another program was started, and did not succeed.
inline constexpr ErrorFactory<absl::StatusCode::kAborted> AbortedError;
// Stored or received data is corrupt.
inline constexpr ErrorFactory<absl::StatusCode::kDataLoss> DataLossError;
inline constexpr ErrorFactory<absl::StatusCode::kUnimplemented> UnimplementedError;
// A library or a peer broke its contract.
inline constexpr ErrorFactory<absl::StatusCode::kInternal> InternalError;
// A peer is unreachable. This is the only code that callers retry on.
inline constexpr ErrorFactory<absl::StatusCode::kUnavailable> UnavailableError;
inline constexpr ErrorFactory<absl::StatusCode::kCancelled> CancelledError;
inline constexpr ErrorFactory<absl::StatusCode::kDeadlineExceeded> DeadlineExceededError;

namespace internal {

absl::Status MakeSystemError(int error_number, std::string_view context);

[[noreturn, gnu::cold]] void FailCheck(const char* condition, std::source_location location);

inline void CheckCondition(bool value, const char* condition,
                           std::source_location location = std::source_location::current()) {
  if (!value) FailCheck(condition, location);
}

}  // namespace internal

// Returns an error whose code corresponds to errno, and whose message ends with errno's
// description. The code is never kUnavailable, so that a local failure is not retried as a lost
// connection.
template <typename... Arguments>
absl::Status SystemError(fmt::format_string<Arguments...> format, Arguments&&... arguments) {
  const int error_number = errno;  // Formatting may change errno.
  return internal::MakeSystemError(error_number,
                                   fmt::format(format, std::forward<Arguments>(arguments)...));
}

// Returns a status with the code, source location and notes of `status`, and with `message`.
absl::Status ReplaceMessage(const absl::Status& status, std::string_view message);

// Prefixes the message of `status` with the formatted context and ": ". OK is returned unchanged.
template <typename... Arguments>
absl::Status AddContext(const absl::Status& status, fmt::format_string<Arguments...> format,
                        Arguments&&... arguments) {
  if (status.ok()) return status;
  return ReplaceMessage(status, fmt::format(format, std::forward<Arguments>(arguments)...) + ": " +
                                    std::string(status.message()));
}

// Returns the text of `status` for the user. If it has a source location
// (common/base/diagnostic.h), that is the complete diagnostic, with the excerpt and the notes.
std::string GetMessage(const absl::Status& status);

}  // namespace tessera

// Prints the condition and aborts if it is false. The condition is evaluated once, in every build.
#define TESSERA_CHECK(...) ::tessera::internal::CheckCondition((__VA_ARGS__), #__VA_ARGS__)

#define RETURN_IF_ERROR(expression)                                            \
  do {                                                                         \
    if (absl::Status returned = (expression); !returned.ok()) return returned; \
  } while (false)

#define TESSERA_PASTE(a, b) a##b
#define TESSERA_RESULT_NAME(line) TESSERA_PASTE(status_or_, line)

// NOLINTBEGIN(bugprone-macro-parentheses): `target` may be a declaration.
#define ASSIGN_OR_RETURN(target, expression)                                              \
  auto TESSERA_RESULT_NAME(__LINE__) = (expression);                                      \
  if (!TESSERA_RESULT_NAME(__LINE__).ok()) return TESSERA_RESULT_NAME(__LINE__).status(); \
  target = *std::move(TESSERA_RESULT_NAME(__LINE__))
// NOLINTEND(bugprone-macro-parentheses)
