// What a run of a program tells its user besides errors: the output of `print`, and warnings.
#pragma once

#include <cstdint>
#include <span>
#include <string>
#include <vector>

#include "common/gml/frontend/program.h"
#include "common/gml/vm/value.h"

namespace tessera::gml {

struct ProgramMessage {
  // A warning usually repeats in every frame, and should be shown once.
  bool is_warning;
  std::string text;
};
using ProgramMessages = std::vector<ProgramMessage>;

// Appends the line for a `print` of `value`, unless `messages` has reached the limit on their
// count.
void AddPrintedValue(const Value& value, SourceOffset source_offset, int64_t frame_number,
                     const Program& program, ProgramMessages& messages);

// Appends a warning for each of the first few solids and lights in `final_stack`.
void AddUnusedValueWarnings(std::span<const Value> final_stack, const Program& program,
                            ProgramMessages& messages);

void AddModelWarnings(const model::Model& model, ProgramMessages& messages);

}  // namespace tessera::gml
