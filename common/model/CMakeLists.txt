add_library(tessera_model
  deformation.cc
  mesh_normals.cc
  mesh_serialization.cc
  mesh_validation.cc
  model.cc)
target_link_libraries(tessera_model PUBLIC tessera_image tessera_math)
