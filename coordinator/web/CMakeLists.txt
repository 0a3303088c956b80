set(type.css "text/css")
set(type.html "text/html")
set(type.js "text/javascript")
set(type.svg "image/svg+xml")
file(GLOB pages CONFIGURE_DEPENDS pages/*/*.css pages/*/*.html pages/*/*.js pages/*/*.svg)
set_property(DIRECTORY APPEND PROPERTY CMAKE_CONFIGURE_DEPENDS ${pages})
foreach(page IN LISTS pages)
  cmake_path(RELATIVE_PATH page BASE_DIRECTORY ${CMAKE_CURRENT_SOURCE_DIR}/pages
    OUTPUT_VARIABLE name)
  cmake_path(GET page EXTENSION extension)
  file(READ ${page} text)
  string(APPEND assets "\n{\"${name}\", \"${type${extension}}\", R\"asset(${text})asset\"},")
endforeach()
configure_file(assets.cc.in assets.cc @ONLY)

add_library(tessera_web
  http_server.cc
  metrics.cc
  open_browser.cc
  ${CMAKE_CURRENT_BINARY_DIR}/assets.cc)
target_link_libraries(tessera_web PUBLIC tessera_execution tessera_viewer
  PRIVATE nlohmann_json::nlohmann_json)

add_subdirectory(dashboard)
add_subdirectory(viewer)
