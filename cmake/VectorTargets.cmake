# Vector code is ordinary C++ in a namespace that ends in SIMD_NAMESPACE, compiled once per target.
# Highway's pragmas, not -m flags, enable the instructions, so none can leak into an inline function
# that the rest of the program shares. worker/device/cpu/isa_dispatch.cc picks one at run time.

if(CMAKE_SYSTEM_PROCESSOR MATCHES "aarch64|arm64")
  set(TESSERA_VECTOR_TARGETS NEON)
else()
  set(TESSERA_VECTOR_TARGETS AVX3 AVX2 SSE4)
endif()

set(vector_tuning --param=sra-max-scalarization-size-Ospeed=1024 -fno-split-paths -fno-thread-jumps -fno-tree-slp-vectorize)

function(add_vector_sources library)
  foreach(target IN LISTS TESSERA_VECTOR_TARGETS)
    set(objects ${library}_${target})
    add_library(${objects} OBJECT ${ARGN})
    target_compile_definitions(${objects} PRIVATE
      TESSERA_SIMD_HIGHWAY HWY_COMPILE_ONLY_STATIC HWY_BASELINE_TARGETS=HWY_${target})
    target_compile_options(${objects} PRIVATE $<$<CONFIG:Release>:-O3>)
    # Otherwise GCC copies structs of vectors through the stack, and turns arithmetic on conditions
    # back into branches.
    target_compile_options(${objects} PRIVATE "$<$<CXX_COMPILER_ID:GNU>:${vector_tuning}>")
    if(target STREQUAL "NEON")
      # GCC compiles implicit constructors without Highway's pragma, and could not inline into them.
      # The extension adds only intrinsics that no code here uses.
      target_compile_options(${objects} PRIVATE -march=armv8-a+crypto)
      set_target_properties(${objects} PROPERTIES DISABLE_PRECOMPILE_HEADERS ON)
    endif()
    target_link_libraries(${objects} PRIVATE tessera_base tessera_proto)
    target_sources(${library} PRIVATE $<TARGET_OBJECTS:${objects}>)
  endforeach()
endfunction()
