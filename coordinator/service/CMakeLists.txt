add_library(tessera_service
  asset_service.cc
  coordinator_server.cc
  job_service.cc
  remote_worker_connection.cc
  worker_service.cc)
target_link_libraries(tessera_service PUBLIC tessera_execution)
