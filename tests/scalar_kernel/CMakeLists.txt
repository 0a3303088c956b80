# Compiles every shared kernel header with the scalar back end, and with no library's include path.
file(GLOB_RECURSE headers CONFIGURE_DEPENDS RELATIVE ${PROJECT_SOURCE_DIR}
  ${PROJECT_SOURCE_DIR}/worker/kernel/*.h)
list(FILTER headers EXCLUDE REGEX /cpu/)
list(TRANSFORM headers REPLACE ".+" "#include \"\\0\"")
list(JOIN headers "\n" includes)
file(CONFIGURE OUTPUT shared_kernel_headers.h CONTENT "${includes}\n")

add_library(test_scalar_device scalar_device.cc)
set_target_properties(test_scalar_device PROPERTIES DISABLE_PRECOMPILE_HEADERS ON)
target_include_directories(test_scalar_device SYSTEM PRIVATE ${CMAKE_CURRENT_BINARY_DIR})
target_sources(worker_test PRIVATE scalar_kernel_test.cc)
target_link_libraries(worker_test PRIVATE test_scalar_device)
