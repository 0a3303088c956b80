#include "tests/support/tcp_fault_proxy.h"

#include <absl/time/clock.h>
#include <netinet/in.h>
#include <netinet/tcp.h>
#include <sys/socket.h>
#include <unistd.h>

#include <algorithm>
#include <iterator>

#include "common/base/blocking_queue.h"
#include "common/base/status.h"

namespace tessera::test {
namespace {

int CreateSocket() { return socket(AF_INET, SOCK_STREAM | SOCK_CLOEXEC, 0); }

struct LoopbackAddress : sockaddr_in {
  explicit LoopbackAddress(int port)
      : sockaddr_in{AF_INET, htons(port), {htonl(INADDR_LOOPBACK)}} {}
  sockaddr* AsSockaddr() { return reinterpret_cast<sockaddr*>(this); }
};

}  // namespace

TcpFaultProxy::TcpFaultProxy(const std::string& target, double round_trip_seconds)
    : delay_seconds_(round_trip_seconds / 2), listen_socket_(CreateSocket()) {
  LoopbackAddress listen_address(0);
  socklen_t size = sizeof(listen_address);
  TESSERA_CHECK(bind(listen_socket_, listen_address.AsSockaddr(), size) == 0 &&
                listen(listen_socket_, SOMAXCONN) == 0 &&
                getsockname(listen_socket_, listen_address.AsSockaddr(), &size) == 0);
  address_ = fmt::format("127.0.0.1:{}", ntohs(listen_address.sin_port));
  accept_thread_ = std::jthread(&TcpFaultProxy::AcceptConnections, this,
                                std::stoi(target.substr(target.find(':') + 1)));
}

TcpFaultProxy::~TcpFaultProxy() {
  shutdown(listen_socket_, SHUT_RDWR);
  accept_thread_.join();
  close(listen_socket_);
  for (Connection& connection : connections_) {
    for (const int descriptor : {connection.client_socket, connection.server_socket}) {
      shutdown(descriptor, SHUT_RDWR);
    }
    connection.upstream_thread.join();
    connection.downstream_thread.join();
    for (const int descriptor : {connection.client_socket, connection.server_socket})
      close(descriptor);
  }
}

size_t TcpFaultProxy::connection_count() const {
  const std::scoped_lock lock(mutex_);
  return connections_.size();
}

void TcpFaultProxy::CloseConnection(size_t reverse_index) {
  const std::scoped_lock lock(mutex_);
  if (reverse_index >= connections_.size()) return;
  const Connection& connection = *std::next(connections_.rbegin(), reverse_index);
  for (const int descriptor : {connection.client_socket, connection.server_socket}) {
    shutdown(descriptor, SHUT_RDWR);
  }
}

void TcpFaultProxy::AcceptConnections(int target_port) {
  for (int client_socket = 0;
       (client_socket = accept4(listen_socket_, nullptr, nullptr, SOCK_CLOEXEC)) >= 0;) {
    const int server_socket = CreateSocket();
    LoopbackAddress target(target_port);
    if (connect(server_socket, target.AsSockaddr(), sizeof(target)) != 0)
      shutdown(client_socket, SHUT_RDWR);
    const int enabled = 1;
    for (const int descriptor : {client_socket, server_socket})
      setsockopt(descriptor, IPPROTO_TCP, TCP_NODELAY, &enabled, sizeof(enabled));
    const std::scoped_lock lock(mutex_);
    connections_.push_back(
        {client_socket, server_socket,
         std::jthread(&TcpFaultProxy::ForwardBytes, this, client_socket, server_socket),
         std::jthread(&TcpFaultProxy::ForwardBytes, this, server_socket, client_socket)});
  }
}

void TcpFaultProxy::ForwardBytes(int source_socket, int destination_socket) const {
  struct Packet {
    absl::Time delivery_time;
    std::string bytes;  // Empty at end of stream.
  };
  BlockingQueue<Packet> delayed_packets;
  const std::jthread delivery_thread([&] {
    for (bool is_open = true; is_open;) {
      const Packet packet = *delayed_packets.Pop();
      is_open = !packet.bytes.empty();
      absl::SleepFor(packet.delivery_time - absl::Now());
      if (is_dropping_traffic_) continue;
      if (!is_open ||
          send(destination_socket, packet.bytes.data(), packet.bytes.size(), MSG_NOSIGNAL) < 0) {
        shutdown(destination_socket, SHUT_RDWR);
      }
    }
  });
  std::string buffer(size_t{256} << 10, '\0');
  for (ssize_t size = 1; size > 0;) {
    size = std::max<ssize_t>(read(source_socket, buffer.data(), buffer.size()), 0);
    delayed_packets.Push({absl::Now() + absl::Seconds(delay_seconds_), buffer.substr(0, size)});
  }
}

}  // namespace tessera::test
