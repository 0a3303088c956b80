add_library(tessera_client
  asset_upload.cc
  console_reporter.cc
  coordinator_client.cc
  frame_failure_log.cc
  job_watcher.cc
  output_writer.cc
  progress_bar.cc
  statistics.cc
  termination.cc)
target_link_libraries(tessera_client PUBLIC tessera_output tessera_rpc)
