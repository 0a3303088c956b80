#include "common/rpc/tcp_listener.h"

#include <absl/cleanup/cleanup.h>
#include <netdb.h>
#include <netinet/in.h>
#include <netinet/tcp.h>
#include <poll.h>
#include <sys/resource.h>
#include <sys/socket.h>
#include <unistd.h>

#include <algorithm>
#include <cerrno>
#include <chrono>
#include <optional>
#include <set>
#include <system_error>
#include <utility>

#include "common/rpc/address.h"

namespace tessera::rpc {
namespace {

void SetOption(int fd, int level, int name, int value) {
  setsockopt(fd, level, name, &value, sizeof(value));
}

// sin_port and sin6_port have the same offset.
in_port_t& GetPortField(sockaddr& address) {
  return reinterpret_cast<sockaddr_in&>(address).sin_port;
}

// A new descriptor is the lowest free one, so refusing the highest ones keeps them for files.
bool IsReservedForFiles(int fd) {
  rlimit limit = {};
  getrlimit(RLIMIT_NOFILE, &limit);
  return std::cmp_greater_equal(fd, limit.rlim_cur - std::min<rlim_t>(limit.rlim_cur / 4, 4096));
}

}  // namespace

absl::StatusOr<std::unique_ptr<TcpListener>> TcpListener::Open(const std::string& address) {
  const std::optional<Address> parsed = ParseAddress(address);
  if (!parsed) return InvalidArgumentError("cannot listen on {}: expected HOST:PORT", address);
  std::unique_ptr<TcpListener> listener(new TcpListener);
  listener->port_ = parsed->port;
  const bool is_wildcard = IsWildcardHost(GetHost(address));
  std::string error = listener->ListenOnHost(is_wildcard ? "::" : parsed->host);
  // The host may have no IPv6.
  if (is_wildcard && !error.empty()) error = listener->ListenOnHost("0.0.0.0");
  if (!error.empty()) return FailedPreconditionError("cannot listen on {}: {}", address, error);
  return listener;
}

TcpListener::~TcpListener() {
  thread_.request_stop();
  for (const int fd : socket_fds_) shutdown(fd, SHUT_RDWR);  // This ends the thread's poll.
  if (thread_.joinable()) thread_.join();
  for (const int fd : socket_fds_) close(fd);
}

void TcpListener::Start(ConnectionHandler handle_connection) {
  thread_ = std::jthread([this, handler = std::move(handle_connection)](
                             const std::stop_token& token) { AcceptConnections(token, handler); });
}

std::string TcpListener::ListenOnHost(const std::string& host) {
  const addrinfo hints = {.ai_socktype = SOCK_STREAM};
  addrinfo* addresses = nullptr;
  if (const int code = getaddrinfo(host.c_str(), "0", &hints, &addresses); code != 0) {
    return gai_strerror(code);
  }
  const absl::Cleanup free_addresses = [&] { freeaddrinfo(addresses); };
  std::set<std::string> seen_addresses;
  int error_number = 0;
  for (addrinfo* entry = addresses; entry != nullptr && error_number != EADDRINUSE;
       entry = entry->ai_next) {
    sockaddr& address = *entry->ai_addr;
    if (!seen_addresses.emplace(reinterpret_cast<char*>(&address), entry->ai_addrlen).second) {
      continue;
    }
    GetPortField(address) = htons(port_);
    const int fd = socket(entry->ai_family, SOCK_STREAM | SOCK_NONBLOCK | SOCK_CLOEXEC, 0);
    if (fd < 0) {
      error_number = errno;
      continue;
    }
    SetOption(fd, SOL_SOCKET, SO_REUSEADDR, 1);
    if (entry->ai_family == AF_INET6) SetOption(fd, IPPROTO_IPV6, IPV6_V6ONLY, 0);
    if (bind(fd, &address, entry->ai_addrlen) != 0 || listen(fd, SOMAXCONN) != 0 ||
        getsockname(fd, &address, &entry->ai_addrlen) != 0) {
      error_number = errno;
      close(fd);
      continue;
    }
    port_ = ntohs(GetPortField(address));
    socket_fds_.push_back(fd);
  }
  const bool has_failed = socket_fds_.empty() || error_number == EADDRINUSE;
  return has_failed ? std::generic_category().message(error_number) : "";
}

void TcpListener::AcceptConnections(const std::stop_token& stop_token,
                                    const ConnectionHandler& handle_connection) const {
  std::vector<pollfd> poll_fds(socket_fds_.size());
  std::ranges::transform(socket_fds_, poll_fds.begin(),
                         [](int fd) { return pollfd{.fd = fd, .events = POLLIN}; });
  while (true) {
    poll(poll_fds.data(), poll_fds.size(), -1);
    if (stop_token.stop_requested()) return;
    for (const int listener_fd : socket_fds_) {
      const int fd = accept4(listener_fd, nullptr, nullptr, SOCK_NONBLOCK | SOCK_CLOEXEC);
      if (fd < 0) {
        // The connection stays in the backlog until a descriptor or memory is free.
        if (errno != EAGAIN) std::this_thread::sleep_for(std::chrono::milliseconds(10));
      } else if (IsReservedForFiles(fd)) {
        close(fd);
      } else {
        SetOption(fd, IPPROTO_TCP, TCP_NODELAY, 1);
        handle_connection(listener_fd, fd);
      }
    }
  }
}

}  // namespace tessera::rpc
