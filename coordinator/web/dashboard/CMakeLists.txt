target_sources(tessera_web PRIVATE frame_timeline.cc job_query.cc routes.cc sessions.cc)
