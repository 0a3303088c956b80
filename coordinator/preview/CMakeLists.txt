add_library(tessera_preview live_preview.cc thumbnail.cc)
target_link_libraries(tessera_preview PUBLIC tessera_job)
# For Imath's header-only conversion of half-precision floats.
target_include_directories(tessera_preview SYSTEM PRIVATE ${OPENEXR_INCLUDE_DIRS})
