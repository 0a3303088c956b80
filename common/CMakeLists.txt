add_library(tessera_common
  exit_status.cc
  files.cc
  process.cc
  programs.cc
  random.cc
  stop_signals.cc)
target_link_libraries(tessera_common PUBLIC tessera_base)

add_subdirectory(base)
add_subdirectory(text)
add_subdirectory(math)
add_subdirectory(image)
add_subdirectory(gml)
add_subdirectory(scene)
add_subdirectory(rpc)
add_subdirectory(usage)
