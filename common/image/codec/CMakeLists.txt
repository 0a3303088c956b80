target_sources(tessera_image PRIVATE
  checksum.cc
  exr_compression.cc
  exr_writer.cc
  image_validation.cc
  image_verification.cc
  png_writer.cc
  ppm_writer.cc)
# -O3 vectorizes the predictor.
set_source_files_properties(exr_compression.cc TARGET_DIRECTORY tessera_image
  PROPERTIES COMPILE_OPTIONS -O3)
