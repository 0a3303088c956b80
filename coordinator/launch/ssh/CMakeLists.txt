target_sources(tessera_launch PRIVATE
  detached_workers.cc
  host_file.cc
  host_task_pool.cc
  login_limiter.cc
  remote_shell.cc
  ssh_client.cc
  ssh_cluster.cc)
