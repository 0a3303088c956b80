target_sources(tessera_system PRIVATE available_memory.cc cgroups.cc cpu_count.cc cpu_priority.cc)
