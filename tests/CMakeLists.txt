find_package(GTest REQUIRED)
find_package(rapidcheck REQUIRED)

add_library(test_support support/gml.cc support/main.cc support/process.cc support/temp_directory.cc
  support/simulation.cc)
target_link_libraries(test_support PUBLIC
  tessera_output tessera_schedule GTest::gtest GTest::gmock rapidcheck)
target_compile_definitions(test_support PRIVATE
  PROGRAM_DIRECTORY="${CMAKE_RUNTIME_OUTPUT_DIRECTORY}" SOURCE_DIRECTORY="${PROJECT_SOURCE_DIR}")

add_custom_target(tests)

set(timeout 120)
if(CMAKE_BUILD_TYPE STREQUAL "Sanitize")
  set(timeout 900)
  target_compile_definitions(test_support PUBLIC TESSERA_SANITIZE)
endif()

# Adds the test program `name`, built from all sources below `directory`. Further arguments are
# libraries to link.
function(add_suite name directory)
  file(GLOB_RECURSE sources CONFIGURE_DEPENDS ${directory}/*.cc)
  list(FILTER sources EXCLUDE REGEX "(/run_program|_simd_test).cc$")  # SIMD code, added below
  add_executable(${name} ${sources})
  set_target_properties(${name} PROPERTIES RUNTIME_OUTPUT_DIRECTORY ${CMAKE_CURRENT_BINARY_DIR})
  target_link_libraries(${name} PRIVATE test_support ${ARGN})
  target_compile_options(${name} PRIVATE $<$<CONFIG:Release>:-O1>)  # compiles a third faster
  add_dependencies(${name} tessera)
  add_dependencies(tests ${name})
  gtest_discover_tests(${name} DISCOVERY_MODE PRE_TEST PROPERTIES TIMEOUT ${timeout})
endfunction()

include(GoogleTest)
add_suite(common_test common ${OPENEXR_LIBRARIES})
target_include_directories(common_test SYSTEM PRIVATE ${OPENEXR_INCLUDE_DIRS})

add_library(test_rendered_image support/rendered_image.cc)
target_link_libraries(test_rendered_image PUBLIC test_support tessera_runtime)
target_include_directories(test_rendered_image SYSTEM PRIVATE ${OPENEXR_INCLUDE_DIRS})
add_suite(worker_test worker test_rendered_image)
target_include_directories(worker_test SYSTEM PRIVATE ${OPENEXR_INCLUDE_DIRS})
add_vector_sources(worker_test worker/shader/run_program.cc worker/device/integrator_simd_test.cc
  worker/kernel/traversal_simd_test.cc support/ray_tracer.cc)
add_subdirectory(scalar_kernel)
add_suite(golden_test golden tessera_device ${OPENEXR_LIBRARIES})
target_include_directories(golden_test SYSTEM PRIVATE ${OPENEXR_INCLUDE_DIRS})
add_suite(coordinator_test coordinator tessera_web)

add_library(test_cluster support/cluster_fixture.cc support/tcp_fault_proxy.cc
  support/fake_worker.cc)
target_link_libraries(test_cluster PUBLIC test_support tessera_client tessera_service)
add_suite(cluster_test cluster test_cluster ${OPENEXR_LIBRARIES})
target_include_directories(cluster_test SYSTEM PRIVATE ${OPENEXR_INCLUDE_DIRS})
add_suite(limits_test limits test_cluster)
add_suite(launch_test launch test_cluster tessera_launch)
add_dependencies(launch_test manual)
target_compile_definitions(launch_test PRIVATE BUILD_DIRECTORY="${PROJECT_BINARY_DIR}")

add_executable(worker_of_another_version ../common/base/version.cc)
target_compile_definitions(worker_of_another_version PRIVATE TESSERA_VERSION="0.0.1")
target_link_libraries(worker_of_another_version PRIVATE tessera_worker_main)
add_dependencies(cluster_test worker_of_another_version)
target_compile_definitions(cluster_test PRIVATE
  WORKER_OF_ANOTHER_VERSION="$<TARGET_FILE:worker_of_another_version>")

# It is built with the tests, but only run by hand: see docs/performance.md.
add_executable(cluster_bench bench/cluster.cc)
target_link_libraries(cluster_bench PRIVATE test_cluster)
add_dependencies(cluster_bench tessera)
add_dependencies(tests cluster_bench)

set_target_properties(worker_of_another_version cluster_bench PROPERTIES
  RUNTIME_OUTPUT_DIRECTORY ${CMAKE_CURRENT_BINARY_DIR})

# CTest does not run this benchmark: see docs/performance.md.
add_executable(surface_speed bench/surface_speed.cc)
target_link_libraries(surface_speed PRIVATE test_rendered_image)
set_target_properties(surface_speed PROPERTIES RUNTIME_OUTPUT_DIRECTORY ${CMAKE_CURRENT_BINARY_DIR})
add_dependencies(tests surface_speed)

# This one is built only if Embree is installed.
find_package(embree 3 QUIET)
if(embree_FOUND)
  add_executable(triangle_speed bench/triangle_speed.cc)
  add_vector_sources(triangle_speed support/ray_tracer.cc)
  target_link_libraries(triangle_speed PRIVATE tessera_device tessera_system embree TBB::tbb)
  set_target_properties(triangle_speed PROPERTIES
    RUNTIME_OUTPUT_DIRECTORY ${CMAKE_CURRENT_BINARY_DIR})
  add_dependencies(tests triangle_speed)
endif()

add_test(NAME Layering.IncludesFollowLayers COMMAND ${CMAKE_CURRENT_SOURCE_DIR}/layering/check)
add_test(NAME Layering.ReportsViolations COMMAND ${CMAKE_CURRENT_SOURCE_DIR}/layering/check_test)

add_subdirectory(fuzz)

# Started by tests/soak/run, not by CTest.
add_executable(soak soak/soak.cc soak/resource_usage.cc)
target_link_libraries(soak PRIVATE test_cluster)
set_target_properties(soak PROPERTIES RUNTIME_OUTPUT_DIRECTORY ${CMAKE_CURRENT_BINARY_DIR})
add_dependencies(soak tessera)
add_dependencies(tests soak)
