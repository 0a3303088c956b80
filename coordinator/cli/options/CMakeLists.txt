target_sources(tessera PRIVATE common_options.cc render_settings_options.cc scene_options.cc)
