add_library(tessera_store
  asset_migration.cc
  asset_store.cc
  image_checkpoints.cc
  job_database.cc
  job_event_log.cc
  job_store.cc
  job_store_history.cc
  log_replayer.cc
  sqlite_database.cc
  user_registry.cc
  state_directory.cc
  state_host.cc)
target_link_libraries(tessera_store PUBLIC tessera_output tessera_rpc)
