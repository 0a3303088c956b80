add_library(tessera_gml_vm
  interpreter.cc
  operators.cc
  optimizer.cc
  runtime_error.cc
  scene_operators.cc
  value.cc
  verifier.cc)
target_link_libraries(tessera_gml_vm PUBLIC tessera_base tessera_image
  tessera_math tessera_model tessera_simd PRIVATE TBB::tbbmalloc)
