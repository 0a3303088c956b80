add_library(tessera_image
  bitmap.cc
  cryptomatte.cc
  display_transform.cc
  format.cc
  image_reader.cc
  image_writer.cc
  pixel_layout.cc
  render_settings.cc
  texture.cc)
target_link_libraries(tessera_image PUBLIC tessera_math tessera_proto
  PRIVATE nlohmann_json::nlohmann_json ${OPENEXR_CORE} ${OPENEXR_LIBRARIES})
target_include_directories(tessera_image SYSTEM PRIVATE ${OPENEXR_INCLUDE_DIRS})

add_subdirectory(codec)
add_subdirectory(reader)
