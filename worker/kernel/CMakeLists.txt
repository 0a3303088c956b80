# Everything outside cpu/ is headers.
add_library(tessera_kernel)
add_vector_sources(tessera_kernel
  cpu/adjacent_dielectrics.cc
  cpu/bvh/instance_ray_queue.cc
  cpu/bvh/traversal_single_ray.cc
  cpu/bvh/traversal_stream.cc
  cpu/closest_hit.cc
  cpu/csg/csg_intersector.cc
  cpu/csg/term_classifier.cc
  cpu/mesh/beam_traverser.cc
  cpu/mesh/interleaved_traverser.cc
  cpu/mesh/mesh_interaction_stage.cc
  cpu/mesh/mesh_intersector.cc
  cpu/mesh/mesh_query.cc
  cpu/scene_intersector.cc
  cpu/solid_search.cc
  cpu/surface_interaction_stage.cc)
target_link_libraries(tessera_kernel PUBLIC tessera_math)
