add_library(tessera_schedule
  batch_size_estimator.cc
  cost_profile.cc
  job_queue.cc
  scheduler.cc
  scheduling_policy.cc
  tile_queue.cc
  transfer_queue.cc)
target_link_libraries(tessera_schedule PUBLIC tessera_image)
