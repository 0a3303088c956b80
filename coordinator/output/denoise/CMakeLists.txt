target_sources(tessera_output PRIVATE denoised_image.cc denoiser.cc noisy_image.cc)
target_link_libraries(tessera_output PRIVATE ${CMAKE_DL_LIBS} ${OPENEXR_CORE})
target_include_directories(tessera_output SYSTEM PRIVATE ${OPENEXR_INCLUDE_DIRS})
