#include "common/gml/vm/runtime_error.h"

#include <fmt/format.h>

#include <algorithm>
#include <array>
#include <iterator>

namespace tessera::gml {
namespace {

std::string FormatTypeWithArticle(ValueType type) {
  const bool starts_with_vowel = type == ValueType::kInteger || type == ValueType::kArray;
  return fmt::format("{} {}", starts_with_vowel ? "an" : "a", GetTypeName(type));
}

std::string GetConversionHint(ValueType expected, const Value& actual) {
  if (expected == ValueType::kReal && actual.type() == ValueType::kInteger) {
    return fmt::format("; write {}.0, or convert it with `real`", actual.integer());
  }
  if (expected == ValueType::kInteger && actual.type() == ValueType::kReal) {
    return "; convert it with `floor`";
  }
  return actual.type() == ValueType::kClosure ? "; `apply` calls a function" : "";
}

}  // namespace

std::string_view GetTypeName(ValueType type) {
  static constexpr std::array kNames = {"boolean", "integer", "real",     "string", "texture",
                                        "point",   "array",   "function", "solid",  "light"};
  return kNames[static_cast<size_t>(type)];
}

std::string FormatValue(const Value& value) {
  switch (value.type()) {
    case ValueType::kBoolean:
      return fmt::format("the boolean {}", value.boolean());
    case ValueType::kInteger:
      return fmt::format("the integer {}", value.integer());
    case ValueType::kReal:
      return fmt::format("the real {:#}", value.real());
    case ValueType::kArray:
      return fmt::format("an array of {}", value.object().values().size());
    default:
      return FormatTypeWithArticle(value.type());
  }
}

std::string FormatTypeMismatch(std::string_view subject, std::span<const ValueType> expected,
                               std::span<const Value> stack) {
  std::vector<std::string_view> names;
  std::ranges::transform(expected, std::back_inserter(names), GetTypeName);
  const std::string expectation =
      fmt::format("{} {}", subject,
                  expected.size() == 1 ? FormatTypeWithArticle(expected[0])
                                       : fmt::format("`{}`", fmt::join(names, " ")));
  if (stack.empty()) return expectation + ", but the stack is empty";
  if (stack.size() < expected.size()) {
    return fmt::format(
        "{}, but the stack has only {} of those {} values{}", expectation, stack.size(),
        expected.size(),
        stack.back().type() == ValueType::kClosure && expected.back() != ValueType::kClosure
            ? ", with a function on top; `apply` calls a function"
            : "");
  }

  // Report the topmost mismatch, because one missing value shifts all the values below it.
  const std::span<const Value> actual = stack.last(expected.size());
  size_t mismatch_index = expected.size() - 1;
  while (actual[mismatch_index].type() == expected[mismatch_index]) --mismatch_index;
  return fmt::format("{}, but found {}{}{}", expectation, FormatValue(actual[mismatch_index]),
                     expected.size() == 1 ? "" : fmt::format(" as value {}", mismatch_index + 1),
                     GetConversionHint(expected[mismatch_index], actual[mismatch_index]));
}

}  // namespace tessera::gml
