target_sources(tessera_web PRIVATE routes.cc)
