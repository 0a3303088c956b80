#include "common/rpc/json.h"

#include <google/protobuf/util/json_util.h>

#include "common/base/status.h"

namespace tessera::rpc {

std::string ToJson(const google::protobuf::Message& message) {
  google::protobuf::util::JsonPrintOptions options;
  options.add_whitespace = true;
  options.preserve_proto_field_names = true;
  options.always_print_primitive_fields = true;
  std::string json;
  TESSERA_CHECK(google::protobuf::util::MessageToJsonString(message, &json, options).ok());
  return json;
}

}  // namespace tessera::rpc
