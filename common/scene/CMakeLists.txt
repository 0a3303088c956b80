add_library(tessera_scene
  cryptomatte_names.cc
  deserialize.cc
  instancing_plan.cc
  model_serialization.cc
  scene.cc
  serialize.cc
  solid_ids.cc)
target_link_libraries(tessera_scene PUBLIC tessera_gml_vm)
