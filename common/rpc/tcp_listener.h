// Accepts TCP connections on a thread of its own. gRPC 1.51's listener stops for good when `accept`
// runs out of file descriptors; this one continues, and leaves some descriptors for files.
#pragma once

#include <functional>
#include <memory>
#include <stop_token>
#include <string>
#include <thread>
#include <vector>

#include "common/base/status.h"

namespace tessera::rpc {

class TcpListener {
 public:
  // Takes ownership of `connection_fd`, which is nonblocking.
  using ConnectionHandler = std::function<void(int listener_fd, int connection_fd)>;

  // Listens on each address of the host in `address`, a HOST:PORT. A wildcard host means all IPv4
  // and IPv6 interfaces, and port 0 a free port.
  static absl::StatusOr<std::unique_ptr<TcpListener>> Open(const std::string& address);
  TcpListener(const TcpListener&) = delete;
  TcpListener& operator=(const TcpListener&) = delete;
  ~TcpListener();

  // Calls `handle_connection` for each connection, until the listener is destroyed.
  void Start(ConnectionHandler handle_connection);
  int port() const { return port_; }

 private:
  TcpListener() = default;

  // Returns an error message, or an empty string.
  std::string ListenOnHost(const std::string& host);
  void AcceptConnections(const std::stop_token& stop_token,
                         const ConnectionHandler& handle_connection) const;

  std::vector<int> socket_fds_;
  int port_ = 0;
  std::jthread thread_;
};

}  // namespace tessera::rpc
