cmake_minimum_required(VERSION 3.25)
project(Tessera VERSION 0.1.0 LANGUAGES C CXX)

option(TESSERA_WERROR "Treat compiler warnings as errors" OFF)
option(TESSERA_TESTS "Define the tests (the `tests` target builds them)" ON)
option(TESSERA_FUZZ "Link the targets of tests/fuzz with libFuzzer, in a Sanitize build" OFF)

if(NOT CMAKE_BUILD_TYPE)
  set(CMAKE_BUILD_TYPE Release CACHE STRING "Build type" FORCE)
endif()
set(CMAKE_CXX_STANDARD 20)
set(CMAKE_CXX_STANDARD_REQUIRED ON)
set(CMAKE_CXX_EXTENSIONS OFF)
set(CMAKE_CXX_FLAGS_RELEASE "-O2 -DNDEBUG")
set(CMAKE_EXPORT_COMPILE_COMMANDS ON)
set(CMAKE_RUNTIME_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR}/bin)

find_program(CCACHE ccache)
if(CCACHE)
  set(CMAKE_CXX_COMPILER_LAUNCHER ${CCACHE})
  if(CMAKE_CXX_COMPILER_ID STREQUAL "GNU")
    # ccache needs these settings for precompiled headers. Do not set CCACHE_BASEDIR: checkouts would
    # then share a precompiled header, and its dependencies would name the other checkout's files.
    list(PREPEND CMAKE_CXX_COMPILER_LAUNCHER
      env CCACHE_SLOPPINESS=pch_defines,time_macros CCACHE_DEPEND=1 CCACHE_INODECACHE=1)
    add_compile_options(-fpch-preprocess -fpch-deps)
  endif()
endif()

# A fused multiply-add rounds once instead of twice, so pixels would depend on the processor.
add_compile_options(-ffp-contract=off -fno-math-errno)
add_compile_options(-Wall -Wextra -Wshadow -Wno-missing-field-initializers)
add_compile_options($<$<CXX_COMPILER_ID:Clang>:-Wthread-safety>)
set(CMAKE_COMPILE_WARNING_AS_ERROR ${TESSERA_WERROR})
include_directories(${PROJECT_SOURCE_DIR})

include(cmake/Libraries.cmake)
include(cmake/Sanitizers.cmake)
include(cmake/VectorTargets.cmake)

add_subdirectory(proto)
add_subdirectory(common)
add_subdirectory(worker)
add_subdirectory(coordinator)
add_subdirectory(deploy)
if(TESSERA_TESTS)
  enable_testing()
  add_subdirectory(tests EXCLUDE_FROM_ALL)
endif()
include(cmake/PrecompiledHeaders.cmake)
