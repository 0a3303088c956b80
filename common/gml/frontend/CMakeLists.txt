set(library_source ${PROJECT_SOURCE_DIR}/scenes/std.ins)
set_property(DIRECTORY APPEND PROPERTY CMAKE_CONFIGURE_DEPENDS ${library_source})
file(READ ${library_source} standard_library)
configure_file(standard_library.cc.in standard_library.cc @ONLY)

add_library(tessera_gml_frontend
  bracket_matcher.cc
  compiler.cc
  disk_file_system.cc
  file_loader.cc
  lexer.cc
  preprocessor.cc
  program.cc
  source_manager.cc
  unbound_name.cc
  ${CMAKE_CURRENT_BINARY_DIR}/standard_library.cc)
target_link_libraries(tessera_gml_frontend PUBLIC tessera_base tessera_gml_vm tessera_image
  tessera_system tessera_text)
