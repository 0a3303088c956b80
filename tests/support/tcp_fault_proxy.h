// A TCP proxy on loopback that injects latency, disconnections and network partitions.
#pragma once

#include <atomic>
#include <list>
#include <mutex>
#include <string>
#include <thread>

namespace tessera::test {

class TcpFaultProxy {
 public:
  // Forwards connections to `target`, which has the form 127.0.0.1:PORT.
  explicit TcpFaultProxy(const std::string& target, double round_trip_seconds = 0);
  TcpFaultProxy(const TcpFaultProxy&) = delete;
  TcpFaultProxy& operator=(const TcpFaultProxy&) = delete;
  ~TcpFaultProxy();

  const std::string& address() const { return address_; }
  // Counts all accepted connections, including closed ones.
  size_t connection_count() const;

  // Closes a connection, if it exists. `reverse_index` is 0 for the most recently accepted one.
  void CloseConnection(size_t reverse_index);
  // Simulates a network partition: from now on, neither data nor end of stream is forwarded.
  void DropAllTraffic() { is_dropping_traffic_ = true; }

 private:
  struct Connection {
    int client_socket;
    int server_socket;
    std::jthread upstream_thread;
    std::jthread downstream_thread;
  };

  void AcceptConnections(int target_port);
  void ForwardBytes(int source_socket, int destination_socket) const;

  const double delay_seconds_;
  const int listen_socket_;
  std::string address_;
  std::atomic<bool> is_dropping_traffic_ = false;
  mutable std::mutex mutex_;
  std::list<Connection> connections_;
  std::jthread accept_thread_;
};

}  // namespace tessera::test
