# With TESSERA_FUZZ, the targets are libFuzzer programs. Otherwise they are tests that replay the
# files in inputs/.

set(CMAKE_RUNTIME_OUTPUT_DIRECTORY ${CMAKE_CURRENT_BINARY_DIR})
add_custom_target(fuzzers)

set(worker_responses ${PROJECT_BINARY_DIR}/generated/tests/fuzz/worker_responses.pb)
add_custom_command(
  OUTPUT ${worker_responses}.cc ${worker_responses}.h
  COMMAND ${PROTOC} -I ${PROJECT_SOURCE_DIR} --cpp_out=${PROJECT_BINARY_DIR}/generated
    ${CMAKE_CURRENT_SOURCE_DIR}/worker_responses.proto
  DEPENDS worker_responses.proto
  VERBATIM)

add_library(fuzz_mutator OBJECT mutator.cc)
target_link_libraries(fuzz_mutator PRIVATE tessera_base)
add_library(fuzz_replay OBJECT replay.cc)
target_link_libraries(fuzz_replay PUBLIC tessera_system)

function(add_fuzzer name)
  cmake_parse_arguments(PARSE_ARGV 1 "" "TAKES_MESSAGE" "" "SOURCES;LIBRARIES")
  add_executable(fuzz_${name} ${name}.cc ${_SOURCES})
  target_link_libraries(fuzz_${name} PRIVATE ${_LIBRARIES})
  add_dependencies(fuzzers fuzz_${name})
  if(TESSERA_FUZZ)
    target_link_options(fuzz_${name} PRIVATE -fsanitize=fuzzer)
    if(_TAKES_MESSAGE)
      target_link_libraries(fuzz_${name} PRIVATE fuzz_mutator)
    endif()
  else()
    target_link_libraries(fuzz_${name} PRIVATE fuzz_replay)
    add_test(NAME Fuzz.${name} COMMAND fuzz_${name} ${CMAKE_CURRENT_SOURCE_DIR}/inputs/${name})
    set_tests_properties(Fuzz.${name} PROPERTIES TIMEOUT ${timeout})
  endif()
endfunction()

add_fuzzer(csv LIBRARIES tessera_model)
add_fuzzer(frames LIBRARIES test_support)
# host_file.cc is compiled in, because tessera_launch would link the entire coordinator.
add_fuzzer(hosts SOURCES ${PROJECT_SOURCE_DIR}/coordinator/launch/ssh/host_file.cc LIBRARIES test_support)
add_fuzzer(image LIBRARIES tessera_image)
add_fuzzer(mesh LIBRARIES tessera_model)
add_fuzzer(model LIBRARIES tessera_model)
add_fuzzer(program LIBRARIES test_support)
add_fuzzer(results TAKES_MESSAGE SOURCES ${worker_responses}.cc LIBRARIES test_support tessera_execution)
add_fuzzer(scene TAKES_MESSAGE LIBRARIES test_support tessera_device TBB::tbb)

add_executable(encode_scenes encode_scenes.cc)
target_link_libraries(encode_scenes PRIVATE test_support)
add_dependencies(fuzz_scene encode_scenes)
add_dependencies(tests fuzzers fuzz_mutator)
