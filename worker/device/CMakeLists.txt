add_library(tessera_device block_sampler.cc surface_identity.cc cpu/cpu_features.cc cpu/isa_dispatch.cc)
add_vector_sources(tessera_device
  cpu/cpu_stages.cc
  cpu/cpu_tile_renderer.cc
  cpu/path_tracer.cc
  cpu/pixel_encoder.cc
  cpu/shader_interpreter.cc
  cpu/shader_stage.cc)
target_link_libraries(tessera_device PUBLIC tessera_accel tessera_kernel)
