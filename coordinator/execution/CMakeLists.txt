add_library(tessera_execution
  frame_evaluator.cc
  image_collector.cc
  job_entry.cc
  job_executor.cc
  job_manager.cc
  job_runner.cc
  manager/job_commands.cc
  manager/job_history.cc
  manager/job_log_follower.cc
  manager/job_queries.cc
  manager/job_runs.cc
  pool/evaluation_pool.cc
  pool/event_loop_pool.cc
  stored_job_executor.cc)
target_link_libraries(tessera_execution PUBLIC tessera_dispatch tessera_preview tessera_store)
