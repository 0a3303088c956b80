// An HTTP server that runs on one background thread. It uses libevent, which can be linked
// statically and so adds no start-up time to the other commands.
//
// The access token is the first segment of every authenticated path. It is not a cookie, because
// browsers send a cookie to every port of a host, including other users' servers.
#pragma once

#include <chrono>
#include <cstdint>
#include <filesystem>
#include <functional>
#include <map>
#include <memory>
#include <string>
#include <string_view>

#include "common/base/status.h"

namespace tessera::web {

enum class HttpStatus : int16_t {
  kOk = 200,
  kTemporaryRedirect = 307,
  kBadRequest = 400,
  kForbidden = 403,
  kNotFound = 404,
  kConflict = 409,
  kGone = 410,
  kUnprocessableContent = 422,
};

struct HttpRequest {
  // Empty for a public route.
  std::string access_token;
  std::map<std::string, std::string> query;
  std::string body;
};

struct HttpResponse {
  HttpStatus status = HttpStatus::kOk;
  const char* content_type = "text/plain; charset=utf-8";
  std::string body;
  // If set, this file is sent as an attachment instead of `body`.
  std::filesystem::path file_path;
  // True if the response for this URL never changes.
  bool is_cacheable = false;
};

// Returns the message of `error`, with status 409 if it is kCancelled, 410 if it is kAborted, and
// otherwise 422.
HttpResponse MakeErrorResponse(const absl::Status& error);
inline HttpResponse ToHttpResponse(absl::StatusOr<HttpResponse> response) {
  return response.ok() ? *std::move(response) : MakeErrorResponse(response.status());
}

// Must be called exactly once. Any thread may call it, even after the server is destroyed.
using ResponseCallback = std::function<void(HttpResponse)>;
// Runs on the server's thread, so it must not block.
using HttpHandler = std::function<void(const HttpRequest&, const ResponseCallback&)>;
// Keyed by method and path, as in "GET /metrics".
using Routes = std::map<std::string, HttpHandler>;

struct RouteTable {
  // Runs on the server's thread.
  std::function<bool(std::string_view)> is_token_valid;
  // Tells a user whose token is invalid how to get a valid URL.
  std::string invalid_token_help;
  Routes authenticated_routes;
  Routes public_routes;
};

std::string GenerateAccessToken();
// Takes the same time wherever the tokens differ.
bool AreTokensEqual(std::string_view a, std::string_view b);

// Returns the URL of the authenticated route "GET /" of the server at `origin`.
inline std::string MakePageUrl(const std::string& origin, const std::string& access_token) {
  return origin + "/" + access_token + "/";
}

class HttpServer {
 public:
  // Listens on `address`, a valid HOST:PORT. Port 0 selects a free port. A connection is closed
  // once it has been idle, or its client has read nothing of a response, for `idle_timeout`.
  static absl::StatusOr<std::unique_ptr<HttpServer>> Start(
      const std::string& address, RouteTable route_table,
      std::chrono::seconds idle_timeout = std::chrono::seconds(30));
  virtual ~HttpServer() = default;

  // Returns the scheme, host and port, as in http://127.0.0.1:7421
  virtual std::string origin() const = 0;
};

}  // namespace tessera::web
