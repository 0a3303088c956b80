add_library(tessera_base
  compression.cc
  diagnostic.cc
  escape.cc
  log.cc
  sha256.cc
  standard_streams.cc
  status.cc
  version.cc)
target_link_libraries(tessera_base PUBLIC fmt::fmt tessera_archives PRIVATE spdlog::spdlog)
set_source_files_properties(version.cc PROPERTIES
  COMPILE_DEFINITIONS TESSERA_VERSION="${PROJECT_VERSION}")
