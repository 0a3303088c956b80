add_library(tessera_dispatch
  dispatcher.cc
  in_process_worker.cc
  result_validation.cc
  scene_package.cc
  scene_residency.cc
  worker_roster.cc)
target_link_libraries(tessera_dispatch PUBLIC tessera_job tessera_runtime tessera_schedule)
