add_library(tessera_output
  band_assembler.cc
  conflict_detector.cc
  filename_pattern.cc
  image_file_sink.cc
  input_files.cc
  output_path_resolver.cc
  video.cc)
target_link_libraries(tessera_output PUBLIC tessera_job)

add_subdirectory(denoise)
