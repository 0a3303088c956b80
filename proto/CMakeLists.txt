# The messages are a separate library, so that code which makes no RPC does not link gRPC.
set(generated ${PROJECT_BINARY_DIR}/generated)
file(MAKE_DIRECTORY ${generated})

function(generate name suffix)
  set(outputs ${generated}/proto/${name}.${suffix}.cc ${generated}/proto/${name}.${suffix}.h)
  add_custom_command(
    OUTPUT ${outputs}
    COMMAND ${PROTOC} -I ${PROJECT_SOURCE_DIR} ${ARGN} ${CMAKE_CURRENT_SOURCE_DIR}/${name}.proto
    DEPENDS ${name}.proto
    VERBATIM)
  set(${suffix}_sources ${${suffix}_sources} ${outputs} PARENT_SCOPE)
endfunction()

foreach(name IN ITEMS asset credentials job launch render_settings scene worker)
  generate(${name} pb --cpp_out=${generated})
endforeach()
foreach(name IN ITEMS asset job worker)
  generate(${name} grpc.pb --grpc_out=${generated} --plugin=protoc-gen-grpc=${GRPC_CPP_PLUGIN})
endforeach()

add_library(tessera_proto ${pb_sources})
target_include_directories(tessera_proto SYSTEM PUBLIC ${generated})
target_link_libraries(tessera_proto PUBLIC tessera_archives)

add_library(tessera_proto_services ${grpc.pb_sources})
target_link_libraries(tessera_proto_services PUBLIC tessera_proto)
