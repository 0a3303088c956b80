add_library(tessera_runtime
  asset_cache.cc
  availability_monitor.cc
  batch_renderer.cc
  coordinator_client.cc
  disk_cache.cc
  parallel_tiles.cc
  scene_loader.cc
  scene_query.cc
  shutter_steps.cc
  worker.cc)
target_link_libraries(tessera_runtime PUBLIC tessera_device tessera_rpc PRIVATE TBB::tbb)
