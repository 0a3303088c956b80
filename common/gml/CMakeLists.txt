add_library(tessera_gml model_scene.cc program_messages.cc scene_builder.cc)
target_link_libraries(tessera_gml PUBLIC tessera_gml_frontend tessera_scene)

add_subdirectory(frontend)
add_subdirectory(vm)
