add_library(tessera_coordinator farm.cc job_runner.cc local_worker.cc)
target_link_libraries(tessera_coordinator PUBLIC tessera_output tessera_preview tessera_runtime
  tessera_schedule)

add_subdirectory(schedule)
add_subdirectory(job)
add_subdirectory(output)
add_subdirectory(preview)
add_subdirectory(service)
add_subdirectory(launch)
add_subdirectory(web)
add_subdirectory(cli)
