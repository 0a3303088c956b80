add_library(tessera_text encoding.cc spelling_suggestion.cc)
target_link_libraries(tessera_text PUBLIC tessera_base)
