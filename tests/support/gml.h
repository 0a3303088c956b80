// Compiles and evaluates GML source text, without files on disk.
#pragma once

#include <map>
#include <memory>
#include <string>
#include <vector>

#include "common/gml/frontend/program.h"
#include "coordinator/job/render_request.h"
#include "proto/job.pb.h"

namespace tessera::test {

// Maps the name in an #include directive to the contents of the file.
using IncludeFiles = std::map<std::string, std::string>;

// Compiles `text` as the file main.gml. No file name in it may depend on the frame.
absl::StatusOr<std::unique_ptr<gml::Program>> CompileGml(
    const std::string& text, IncludeFiles includes = {},
    const std::vector<std::string>& defines = {});

// Runs `text`, and returns its final stack formatted as GML, or its error message.
std::string EvaluateGml(const std::string& text, IncludeFiles includes = {},
                        const std::vector<std::string>& defines = {});

// Returns the request of the first `render` call in `text`. Throws on an error, or if there is
// none.
job::RenderRequest EvaluateFirstRequest(const std::string& text,
                                        const proto::JobOptions& options = {},
                                        IncludeFiles includes = {});

// Returns `count` copies of `text`, concatenated.
std::string RepeatText(int count, const std::string& text);

}  // namespace tessera::test
