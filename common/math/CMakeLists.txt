add_library(tessera_math affine.cc trigonometry.cc)
target_link_libraries(tessera_math PUBLIC tessera_simd)
