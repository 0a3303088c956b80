# The build type Sanitize, for Clang. CMakePresets.json uses it.

if(NOT CMAKE_BUILD_TYPE STREQUAL "Sanitize")
  return()
endif()

set(sanitizers -fsanitize=address,undefined -fno-sanitize-recover=all)
add_compile_options(${sanitizers} -O1 -gline-tables-only -fno-omit-frame-pointer)
add_link_options(${sanitizers})

# The system's archives are built with NDEBUG, and their headers must agree with them. The standard
# library's checks change no layout, and catch an index that is past the size but within the capacity.
add_compile_definitions(NDEBUG _GLIBCXX_ASSERTIONS)

# AddressSanitizer cannot see into oneTBB's allocator, which holds all of GML's values.
add_link_options(LINKER:--defsym=scalable_malloc=malloc,--defsym=scalable_free=free)

if(TESSERA_FUZZ)
  add_compile_options(-fsanitize=fuzzer-no-link)
endif()
