// Converts protobuf messages to JSON, for stored files and for --json.
#pragma once

#include <google/protobuf/message.h>

#include <string>

namespace tessera::rpc {

// Returns indented JSON that ends in a newline. Its keys are the proto field names, and fields
// with default values are included.
std::string ToJson(const google::protobuf::Message& message);

}  // namespace tessera::rpc
