// Support for fuzz targets whose input is a protobuf message. mutator.cc mutates such inputs one
// field at a time.
#pragma once

#include <google/protobuf/message.h>
#include <google/protobuf/text_format.h>

#include <memory>
#include <optional>
#include <string>

namespace tessera::fuzz {

// Returns an empty message of the target's input type. Each such target defines this function.
std::unique_ptr<google::protobuf::Message> CreateMessage();

// Converts `input` from protobuf text format to wire format. Returns nullopt if `input` does not
// parse, or does not start with the "# " comment that marks text inputs.
inline std::optional<std::string> ParseTextInput(const std::string& input) {
  if (!input.starts_with("# ")) return std::nullopt;
  const auto message = CreateMessage();
  if (!message || !google::protobuf::TextFormat::ParseFromString(input, message.get())) {
    return std::nullopt;
  }
  return message->SerializeAsString();
}

// Returns `input` in wire format. Invalid text is returned unchanged, because libFuzzer passes no
// file name, and a mutated binary input can start with "# ". replay.cc validates the .txtpb files.
inline std::string ToWireFormat(const std::string& input) {
  return ParseTextInput(input).value_or(input);
}

}  // namespace tessera::fuzz
