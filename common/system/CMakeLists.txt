add_library(tessera_system
  atomic_file.cc
  executable_paths.cc
  exit_code.cc
  file_io.cc
  piped_subprocess.cc
  secure_random.cc
  signals.cc
  subprocess.cc)
target_link_libraries(tessera_system PUBLIC tessera_base)

add_subdirectory(resources)
