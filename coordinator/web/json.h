// Helpers for routes that take a JSON body, and respond with JSON or an error message in plain
// text.
#pragma once

#include <nlohmann/json.hpp>

#include "common/base/escape.h"
#include "coordinator/web/http_server.h"

namespace tessera::web {

using Json = nlohmann::json;

// File names and error messages are arbitrary bytes, so invalid UTF-8 is replaced with U+FFFD.
inline std::string SerializeJson(const Json& json) {
  return EscapeMultilineText(json.dump(-1, ' ', false, Json::error_handler_t::replace));
}

inline HttpResponse MakeJsonResponse(const Json& json) {
  return {.content_type = "application/json", .body = SerializeJson(json)};
}

// Passes the parsed request body to `handler`. Responds with status 400 if parsing or `handler`
// throws Json::exception, as for a missing key or a wrong type.
inline HttpHandler MakeJsonHandler(
    std::function<void(const Json&, const ResponseCallback&)> handler) {
  return
      [handler = std::move(handler)](const HttpRequest& request, const ResponseCallback& respond) {
        try {
          handler(Json::parse(request.body), respond);
        } catch (const Json::exception& error) {
          respond({.status = HttpStatus::kBadRequest, .body = error.what()});
        }
      };
}

}  // namespace tessera::web
