// Errors that occur while a program runs. ToStatus in common/gml/frontend/program.h resolves their
// source offsets and symbols.
#pragma once

#include <optional>
#include <span>
#include <string>
#include <string_view>
#include <vector>

#include "common/base/status.h"
#include "common/gml/vm/bytecode.h"
#include "common/gml/vm/value.h"

namespace tessera::gml {

// Locations are in the user's code wherever the run has passed through any.
struct RuntimeError {
  struct CallSite {
    SourceOffset source_offset;
    size_t call_count = 1;
  };

  SourceOffset source_offset = 0;
  std::string message;
  // If set, `message` is empty: only the front end has the symbol table to format it.
  std::optional<Symbol> unbound_symbol;
  // The failing instruction, if it is in a library function that `source_offset` calls.
  std::optional<SourceOffset> library_offset;
  // The innermost distinct call sites, innermost first, and the number of calls from other sites.
  std::vector<CallSite> call_stack;
  size_t omitted_call_count = 0;
  absl::StatusCode code = absl::StatusCode::kInvalidArgument;
};

std::string_view GetTypeName(ValueType type);

// Returns a description of `value`, such as "the integer 2" or "an array of 3".
std::string FormatValue(const Value& value);

// Returns the message for a `stack` whose top values do not have the `expected` types. The message
// starts with `subject`, such as "`addi` expects".
std::string FormatTypeMismatch(std::string_view subject, std::span<const ValueType> expected,
                               std::span<const Value> stack);

}  // namespace tessera::gml
