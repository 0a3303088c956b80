target_sources(tessera PRIVATE
  check.cc
  check_report.cc
  dashboard.cc
  drain.cc
  job_control.cc
  launch.cc
  list_jobs.cc
  list_workers.cc
  render.cc
  serve.cc
  submit.cc
  user.cc
  view.cc
  wait.cc)
