add_subdirectory(shader)
add_subdirectory(accel)
add_subdirectory(kernel)
add_subdirectory(device)
add_subdirectory(runtime)

# The tests link this again, as a worker of another version.
add_library(tessera_worker_main OBJECT main.cc)
target_link_libraries(tessera_worker_main PUBLIC tessera_cli_support tessera_runtime
  PRIVATE CLI11::CLI11)
add_executable(tessera-worker)
target_link_libraries(tessera-worker PRIVATE tessera_worker_main)
