set_property(DIRECTORY APPEND PROPERTY CMAKE_CONFIGURE_DEPENDS host.sh)
file(READ host.sh host_script)
configure_file(host_script.h.in host_script.h @ONLY)

add_library(tessera_launch launch_registry.cc local_cluster.cc worker_package.cc)
target_link_libraries(tessera_launch PUBLIC tessera_service tessera_text)
target_include_directories(tessera_launch SYSTEM PRIVATE ${CMAKE_CURRENT_BINARY_DIR})

add_subdirectory(slurm)
add_subdirectory(ssh)
