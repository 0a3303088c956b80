add_executable(tessera main.cc man_page_texts.cc scene_input.cc)
target_link_libraries(tessera PRIVATE tessera_cli_support tessera_client tessera_launch tessera_web
  CLI11::CLI11 nlohmann_json::nlohmann_json)
# `render --local-workers` runs the worker in the same directory.
add_dependencies(tessera tessera-worker)

add_subdirectory(commands)
add_subdirectory(options)
