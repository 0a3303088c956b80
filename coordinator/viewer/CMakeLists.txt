add_library(tessera_viewer
  async_evaluator.cc
  camera_setup.cc
  program_watcher.cc
  render_session.cc
  wireframe.cc)
target_link_libraries(tessera_viewer PUBLIC tessera_job tessera_runtime)
