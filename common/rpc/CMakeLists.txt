add_library(tessera_rpc block_deduplication.cc credentials.cc grpc_failure.cc join_file.cc json.cc
  tcp_listener.cc transport.cc)
target_link_libraries(tessera_rpc PUBLIC tessera_proto_services tessera_system spdlog::spdlog)
