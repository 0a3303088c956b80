add_library(tessera_job
  evaluator.cc
  events.cc
  frame_list.cc
  job_statistics.cc
  render_call.cc
  render_request.cc
  shader_validation.cc
  shutter_evaluator.cc
  source_bundle.cc
  worker_diagnostics.cc)
target_link_libraries(tessera_job PUBLIC tessera_gml)
