# Parsing system headers takes GCC about half of its time, so they are precompiled. .ci/lint finds
# the missing includes that this hides. Include this file after all targets.

if(NOT CMAKE_CXX_COMPILER_ID STREQUAL "GNU")
  return()
endif()

file(CONFIGURE OUTPUT ${PROJECT_BINARY_DIR}/generated/empty.cc CONTENT "")
foreach(name IN ITEMS library test)
  add_library(precompiled_${name} OBJECT EXCLUDE_FROM_ALL ${PROJECT_BINARY_DIR}/generated/empty.cc)
  target_link_libraries(precompiled_${name} PRIVATE fmt::fmt)
  target_precompile_headers(precompiled_${name} PRIVATE <cmake/precompiled/${name}.h>)
endforeach()

# Makes the targets in `directory` and below use cmake/precompiled/`name`.h.
function(use_precompiled_header name directory)
  get_directory_property(targets DIRECTORY ${directory} BUILDSYSTEM_TARGETS)
  foreach(target IN LISTS targets)
    get_target_property(type ${target} TYPE)
    if(type MATCHES "^(EXECUTABLE|STATIC_LIBRARY|OBJECT_LIBRARY)$")
      target_compile_definitions(${target} PRIVATE
        $<TARGET_PROPERTY:precompiled_${name},COMPILE_DEFINITIONS>)
      target_precompile_headers(${target} REUSE_FROM precompiled_${name})
    endif()
  endforeach()
  get_directory_property(subdirectories DIRECTORY ${directory} SUBDIRECTORIES)
  foreach(subdirectory IN LISTS subdirectories)
    use_precompiled_header(${name} ${subdirectory})
  endforeach()
endfunction()

foreach(directory IN ITEMS common coordinator worker)
  use_precompiled_header(library ${directory})
endforeach()
if(TESSERA_TESTS)
  target_compile_definitions(precompiled_test PRIVATE GTEST_HAS_PTHREAD=1)  # as GTest::gtest does
  use_precompiled_header(test tests)
endif()
