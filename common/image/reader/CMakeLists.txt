target_sources(tessera_image PRIVATE
  exr_layers.cc
  exr_reader.cc
  hdr_reader.cc
  jpeg_reader.cc
  png_reader.cc
  ppm_reader.cc)
