#include "coordinator/web/http_server.h"

#include <event2/buffer.h>
#include <event2/bufferevent.h>
#include <event2/event.h>
#include <event2/http.h>
#include <event2/keyvalq_struct.h>
#include <event2/thread.h>
#include <fcntl.h>
#include <fmt/format.h>
#include <netinet/in.h>
#include <netinet/tcp.h>
#include <openssl/crypto.h>

#include <array>
#include <optional>
#include <thread>
#include <utility>

#include "common/rpc/address.h"
#include "common/system/hostname.h"
#include "common/system/secure_random.h"

namespace tessera::web {
namespace {

constexpr int kMaxRequestBytes = 16 << 10;

// Allows only same-origin scripts, and forbids other origins to frame a page or load its images.
constexpr std::array<std::pair<const char*, const char*>, 4> kSecurityHeaders = {{
    {"Content-Security-Policy",
     "default-src 'self'; base-uri 'none'; form-action 'none'; frame-ancestors 'none'"},
    {"Cross-Origin-Resource-Policy", "same-origin"},
    {"Referrer-Policy", "same-origin"},
    {"X-Content-Type-Options", "nosniff"},
}};

std::string_view ToStringView(const char* text) { return text == nullptr ? "" : text; }

void SendResponse(evhttp_request* request, HttpResponse response) {
  evbuffer* const output = evhttp_request_get_output_buffer(request);
  evkeyvalq* const headers = evhttp_request_get_output_headers(request);
  if (!response.file_path.empty()) {
    const int fd = open(response.file_path.c_str(), O_RDONLY | O_CLOEXEC);
    if (fd >= 0 && evbuffer_add_file(output, fd, 0, -1) == 0) {
      evhttp_add_header(headers, "Content-Disposition", "attachment");
    } else {
      response = MakeErrorResponse(SystemError("cannot read the image file"));
    }
  }
  evbuffer_add(output, response.body.data(), response.body.size());
  if (evhttp_request_get_command(request) == EVHTTP_REQ_HEAD) evbuffer_drain(output, SIZE_MAX);
  evhttp_add_header(headers, "Content-Type", response.content_type);
  evhttp_add_header(headers, "Cache-Control",
                    response.is_cacheable ? "private, max-age=86400" : "no-store");
  for (const auto& [name, value] : kSecurityHeaders) evhttp_add_header(headers, name, value);
  evhttp_send_reply(request, static_cast<int>(response.status), nullptr, nullptr);
}

HttpRequest ReadRequest(evhttp_request* request, std::string_view access_token) {
  HttpRequest parsed = {.access_token = std::string(access_token)};
  evkeyvalq query = {};
  evhttp_parse_query_str(evhttp_uri_get_query(evhttp_request_get_evhttp_uri(request)), &query);
  for (const evkeyval* entry = query.tqh_first; entry != nullptr; entry = entry->next.tqe_next) {
    parsed.query[entry->key] = entry->value;
  }
  evhttp_clear_headers(&query);
  evbuffer* const input = evhttp_request_get_input_buffer(request);
  parsed.body.resize(evbuffer_get_length(input));
  evbuffer_remove(input, parsed.body.data(), parsed.body.size());
  return parsed;
}

// Compares the Origin header, which browsers send with every POST, with the Host header. Only POST
// requests change state, so no other method needs this check.
bool IsCrossOrigin(evhttp_request* request) {
  const auto get_header = [&](const char* name) {
    return ToStringView(evhttp_find_header(evhttp_request_get_input_headers(request), name));
  };
  return !get_header("Origin").empty() &&
         !get_header("Origin").ends_with(fmt::format("://{}", get_header("Host")));
}

// A null timeout never expires.
void SetTimeouts(evhttp_request* request, const timeval* read_timeout,
                 const timeval* write_timeout) {
  bufferevent_set_timeouts(
      evhttp_connection_get_bufferevent(evhttp_request_get_connection(request)), read_timeout,
      write_timeout);
}

class LibeventServer : public HttpServer {
 public:
  LibeventServer(RouteTable route_table, std::chrono::seconds idle_timeout)
      : route_table_(std::move(route_table)), idle_timeout_{.tv_sec = idle_timeout.count()} {
    evhttp_set_allowed_methods(http_.get(), EVHTTP_REQ_GET | EVHTTP_REQ_HEAD | EVHTTP_REQ_POST);
    evhttp_set_max_headers_size(http_.get(), kMaxRequestBytes);
    evhttp_set_max_body_size(http_.get(), kMaxRequestBytes);
    evhttp_set_timeout_tv(http_.get(), &idle_timeout_);
    evhttp_set_gencb(
        http_.get(),
        [](evhttp_request* request, void* self) {
          static_cast<LibeventServer*>(self)->DispatchRequest(request);
        },
        this);
  }
  ~LibeventServer() override { event_base_loopexit(event_base_.get(), nullptr); }

  absl::Status Listen(const std::string& address) {
    const std::string host = rpc::GetHost(address);
    const std::optional<rpc::Address> parsed = rpc::ParseAddress(address);
    TESSERA_CHECK(parsed.has_value());
    errno = EADDRNOTAVAIL;  // libevent does not set errno if the host does not resolve.
    evhttp_bound_socket* const socket =
        evhttp_bind_socket_with_handle(http_.get(), parsed->host.c_str(), parsed->port);
    if (socket == nullptr) return SystemError("cannot listen on {} for --http", address);
    const int socket_fd = evhttp_bound_socket_get_fd(socket);
    // With Nagle's algorithm, the end of a response may wait 40 ms for a delayed ACK.
    const int enabled = 1;
    setsockopt(socket_fd, IPPROTO_TCP, TCP_NODELAY, &enabled, sizeof(enabled));

    sockaddr_in6 bound = {};  // sockaddr_in has its port at the same offset.
    socklen_t size = sizeof(bound);
    getsockname(socket_fd, reinterpret_cast<sockaddr*>(&bound), &size);
    origin_ = fmt::format("http://{}:{}", rpc::IsWildcardHost(host) ? sys::GetHostName() : host,
                          ntohs(bound.sin6_port));
    thread_ = std::jthread([this] { event_base_dispatch(event_base_.get()); });
    return absl::OkStatus();
  }

  std::string origin() const override { return origin_; }

 private:
  // libevent keeps its read timeout running while it sends a response, which would cut off a long
  // download, since the client sends nothing meanwhile.
  void SuspendReadTimeout(evhttp_request* request) {
    SetTimeouts(request, nullptr, &idle_timeout_);
    evhttp_request_set_on_complete_cb(
        request,
        [](evhttp_request* completed_request, void* argument) {
          const auto* const timeout = static_cast<const timeval*>(argument);
          SetTimeouts(completed_request, timeout, timeout);
        },
        &idle_timeout_);
  }

  void DispatchRequest(evhttp_request* request) {
    SuspendReadTimeout(request);
    std::string_view path =
        ToStringView(evhttp_uri_get_path(evhttp_request_get_evhttp_uri(request)));
    std::string_view token = path.substr(path.starts_with('/') ? 1 : path.size());
    token = token.substr(0, token.find('/'));
    const bool has_token = !token.empty() && route_table_.is_token_valid(token);
    if (has_token) path.remove_prefix(token.size() + 1);
    const bool is_post = evhttp_request_get_command(request) == EVHTTP_REQ_POST;
    const Routes& routes =
        has_token ? route_table_.authenticated_routes : route_table_.public_routes;
    const auto route = routes.find(fmt::format("{} {}", is_post ? "POST" : "GET", path));

    if (is_post && IsCrossOrigin(request)) {
      SendResponse(request,
                   {.status = HttpStatus::kForbidden, .body = "Cross-origin POST is forbidden."});
    } else if (route != routes.end()) {
      route->second(ReadRequest(request, has_token ? token : ""), MakeResponseCallback(request));
    } else if (!has_token) {
      SendResponse(request, {.status = HttpStatus::kForbidden,
                             .body = "The access token is missing or has expired. " +
                                     route_table_.invalid_token_help});
    } else if (path.empty()) {
      evhttp_add_header(evhttp_request_get_output_headers(request), "Location",
                        fmt::format("/{}/", token).c_str());
      SendResponse(request, {.status = HttpStatus::kTemporaryRedirect});
    } else {
      SendResponse(request, {.status = HttpStatus::kNotFound, .body = "Page not found."});
    }
  }

  // libevent keeps a request until its response is sent, even if its connection closes.
  ResponseCallback MakeResponseCallback(evhttp_request* request) const {
    return [request, base = event_base_](HttpResponse response) {
      using PendingResponse = std::pair<evhttp_request*, HttpResponse>;
      const auto send = [](evutil_socket_t, int16_t, void* argument) {
        const std::unique_ptr<PendingResponse> pending(static_cast<PendingResponse*>(argument));
        SendResponse(pending->first, std::move(pending->second));
      };
      event_base_once(base.get(), -1, EV_TIMEOUT, send,
                      new PendingResponse(request, std::move(response)), nullptr);
    };
  }

  const RouteTable route_table_;
  timeval idle_timeout_;
  const std::shared_ptr<event_base> event_base_{event_base_new(), event_base_free};
  const std::unique_ptr<evhttp, void (*)(evhttp*)> http_{evhttp_new(event_base_.get()),
                                                         evhttp_free};
  std::string origin_;
  std::jthread thread_;
};

}  // namespace

HttpResponse MakeErrorResponse(const absl::Status& error) {
  HttpResponse response = {.status = HttpStatus::kUnprocessableContent, .body = GetMessage(error)};
  if (absl::IsCancelled(error)) response.status = HttpStatus::kConflict;
  if (absl::IsAborted(error)) response.status = HttpStatus::kGone;
  return response;
}

std::string GenerateAccessToken() { return sys::GenerateRandomHex(16); }

bool AreTokensEqual(std::string_view a, std::string_view b) {
  return a.size() == b.size() && CRYPTO_memcmp(a.data(), b.data(), a.size()) == 0;
}

absl::StatusOr<std::unique_ptr<HttpServer>> HttpServer::Start(const std::string& address,
                                                              RouteTable route_table,
                                                              std::chrono::seconds idle_timeout) {
  evthread_use_pthreads();
  event_set_log_callback([](int, const char*) {});
  auto server = std::make_unique<LibeventServer>(std::move(route_table), idle_timeout);
  RETURN_IF_ERROR(server->Listen(address));
  return server;
}

}  // namespace tessera::web
