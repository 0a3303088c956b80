add_library(tessera_shader
  closure_group.cc
  ir.cc
  output_magnitudes.cc
  partial_evaluator.cc
  program_cache.cc
  register_allocator.cc
  shader_compiler.cc
  symbolic_value.cc)
target_link_libraries(tessera_shader PUBLIC tessera_scene)
