add_library(tessera_accel
  analytic_shape.cc
  bvh_builder_sah.cc
  camera.cc
  compiled_scene.cc
  csg_bounds.cc
  csg_normalizer.cc
  inherited_attributes.cc
  light/importance_map.cc
  light/light_bvh_builder.cc
  light/light_table.cc
  material/albedo_tables.cc
  material/material_table.cc
  polytope_bounds.cc
  primitive_builder.cc
  radiance_estimate.cc
  render_space.cc)
target_link_libraries(tessera_accel PUBLIC tessera_shader PRIVATE TBB::tbb)
