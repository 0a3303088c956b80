target_sources(tessera_launch PRIVATE slurm.cc)
