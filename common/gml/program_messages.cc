#include "common/gml/program_messages.h"

#include <fmt/format.h>

#include <cmath>

#include "common/base/escape.h"
#include "common/gml/vm/operators.h"
#include "common/gml/vm/scene_operators.h"

namespace tessera::gml {
namespace {

constexpr size_t kMaxPrintedLines = 1000;
constexpr size_t kMaxArrayTextBytes = 500;
constexpr size_t kMaxUnusedValueWarnings = 5;

// The sign of a NaN depends on the CPU.
std::string FormatReal(double real) { return std::isnan(real) ? "nan" : fmt::format("{:#}", real); }

// Appends `value` to `text`, as GML if it has a literal form.
// NOLINTNEXTLINE(misc-no-recursion): each level lengthens `text`, up to kMaxArrayTextBytes.
void AppendValue(const Value& value, const SymbolTable& symbols, std::string& text) {
  switch (value.type()) {
    case ValueType::kBoolean:
      text += fmt::to_string(value.boolean());
      break;
    case ValueType::kInteger:
      text += fmt::to_string(value.integer());
      break;
    case ValueType::kReal:
      text += FormatReal(value.real());
      break;
    case ValueType::kString:
      text += fmt::format("\"{}\"", symbols[value.bits()]);
      break;
    case ValueType::kPoint:
      for (const double coordinate : value.object().reals()) text += FormatReal(coordinate) + ' ';
      text += "point";
      break;
    case ValueType::kArray:
      text += "[ ";
      for (const Value& element : value.object().values()) {
        if (text.size() > kMaxArrayTextBytes) {
          text += fmt::format("... ({} in all) ", value.object().values().size());
          break;
        }
        AppendValue(element, symbols, text);
        text += ' ';
      }
      text += ']';
      break;
    case ValueType::kLight:
      text += fmt::format("<{}>", GetSignature(GetLightOperator(value)).name);
      break;
    default:
      text += fmt::format("<{}>", GetTypeName(value.type()));
  }
}

}  // namespace

void AddPrintedValue(const Value& value, SourceOffset source_offset, int64_t frame_number,
                     const Program& program, ProgramMessages& messages) {
  if (messages.size() > kMaxPrintedLines) return;
  std::string text;
  if (messages.size() == kMaxPrintedLines) {
    text =
        fmt::format("`print` is silent until the next `render`, after {} lines", messages.size());
  } else {
    AppendValue(value, program.symbols, text);
  }
  messages.push_back(
      {false, fmt::format("{}: frame {}: {}",
                          program.source_manager.GetLocation(source_offset).FormatPosition(),
                          frame_number, EscapeControlCharacters(text))});
}

void AddUnusedValueWarnings(std::span<const Value> final_stack, const Program& program,
                            ProgramMessages& messages) {
  size_t warning_count = 0;
  for (const Value& value : final_stack) {
    if (value.type() != ValueType::kSolid && value.type() != ValueType::kLight) continue;
    if (++warning_count > kMaxUnusedValueWarnings) return;
    const std::string text =
        value.type() == ValueType::kSolid
            ? "this solid is left unused on the stack; is a `union` missing?"
            : fmt::format("this {} is left unused on the stack; put it in the array of lights",
                          GetSignature(GetLightOperator(value)).name);
    messages.push_back({true, program.source_manager.GetLocation(GetSourceOffset(value))
                                  .FormatDiagnostic("warning", text)});
  }
}

void AddModelWarnings(const model::Model& model, ProgramMessages& messages) {
  for (const std::string& warning : model.warnings()) {
    messages.push_back({true, "tessera: warning: " + EscapeControlCharacters(warning)});
  }
}

}  // namespace tessera::gml
