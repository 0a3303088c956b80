# shellcheck shell=sh
# A launcher sends this script to `sh` on a host, and then calls its functions one at a time. The
# calls arrive on standard input and printf is a builtin, so no secret appears in a command line or
# a file. Each call either replies or exits the shell; then the last line printed is the error.
set -eu
umask 077
cache_directory=${XDG_CACHE_HOME:-$HOME/.cache}/tessera
record_directory=${XDG_STATE_HOME:-$HOME/.local/state}/tessera/workers

# The prefix distinguishes a reply from the output of the user's login scripts.
send_reply() { printf '\n<tessera>%s\n' "$*"; }

# exit_with_error MESSAGE: prints the first nonempty line, unless the connection is closed.
exit_with_error() {
  printf '%s\n' "$1" | sed -n '/./{p;q;}' || true
  exit 1
}

get_platform() { send_reply "$(uname -sm)"; }
get_ssh_connection() { send_reply "${SSH_CONNECTION:-}"; }

# exec_worker OPTION...: must match sys::MakePortableCommand.
detach_command=
exec_worker() {
  exec $detach_command "$worker_directory/$loader" --library-path \$ORIGIN \
    "$worker_directory/tessera-worker" "$@"
}
verify_worker() { (exec_worker --version) >/dev/null; }

# find_worker DIGEST LOADER: replies with the cached worker's directory, or with an empty string if
# the worker is missing or corrupt.
find_worker() {
  worker_directory=$cache_directory/worker-$1 loader=$2
  if verify_worker 2>/dev/null; then
    touch "$worker_directory" || true
    send_reply "$worker_directory"
  else
    send_reply
  fi
}

# unpack_worker SIZE: replies, reads an archive of SIZE bytes, and replies with the worker's
# directory. Hosts that share a home directory may run this concurrently.
unpack_worker() {
  mkdir -p "$cache_directory"
  find "$cache_directory" -mindepth 1 -maxdepth 1 -name 'worker-*' -mtime +90 \
    -exec rm -rf {} + || true
  temp_directory=$(mktemp -d "$cache_directory/worker-part.XXXXXX")
  trap 'rm -rf "$temp_directory"' EXIT
  send_reply
  tar_output=$(head -c "$1" | tar -xzmf - -C "$temp_directory" 2>&1) ||
    exit_with_error "$tar_output"
  sync "$temp_directory"/*
  mv -T "$temp_directory" "$worker_directory" 2>/dev/null || verify_worker 2>/dev/null ||
    mv -f "$temp_directory"/* "$worker_directory"
  rm -rf "$temp_directory"
  verify_worker
  send_reply "$worker_directory"
}

# Kills this shell's process group when the launcher disconnects.
kill_group_on_disconnect() {
  read -r _ || true
  kill 0
}

# start_attached_worker JOIN_FILE OPTION...: replies with the worker's startup report, if it prints
# one (see common/rpc/startup_report.h), and with "exited" when it exits.
start_attached_worker() {
  join_file=$1
  shift
  {
    printf %s "$join_file" | exec_worker --join - --confirm --once --quiet "$@" |
      if read -r report; then send_reply "$report"; fi
    send_reply exited
  } &
  kill_group_on_disconnect
}

# lock_record CLUSTER_ID: serializes launchers with a lock on the .turn file. A detached worker holds
# a lock on its .pid file, so the pid in a locked file is never stale. The file names include the
# host name, because hosts may share a home directory.
lock_record() {
  mkdir -p "$record_directory"
  record=$record_directory/$(uname -n)-$1
  exec 8>"$record.turn"
  flock 8
}

# wait_for_exit SECONDS: fails if the detached worker is still running after the timeout.
wait_for_exit() { flock --shared --timeout "$1" "$record.pid" true; }

terminate_worker() {
  read -r pid _ <"$record.pid"
  kill "$pid" || true
  wait_for_exit 2 || kill -KILL "$pid" || true
  wait_for_exit 10 || exit_with_error "the worker, process $pid, does not exit"
}

# start_detached_worker CLUSTER_ID SETTINGS replace|keep JOIN_FILE OPTION...: the third argument
# applies to a running worker with different SETTINGS. Replies with "running" if a worker is kept,
# with the new worker's startup report, or with "exited" if it prints none.
start_detached_worker() {
  lock_record "$1"
  settings=$2 conflict_policy=$3 join_file=$4 outcome='' detach_command=setsid
  shift 4
  if ! wait_for_exit 0; then
    read -r _ current_settings <"$record.pid"
    if [ "$current_settings" != "$settings" ] && [ "$conflict_policy" = replace ]; then
      terminate_worker
    else
      outcome=running
    fi
  fi
  if [ -z "$outcome" ]; then
    outcome=$(
      exec 8>&- 9>>"$record.pid"
      flock 9
      printf %s "$join_file" | exec_worker --join - --confirm "$@" 2>"$record.log" &
      echo "$! $settings" >"$record.pid"
    )
  fi
  if [ -z "$outcome" ]; then
    tail -n 1 "$record.log"
    outcome=exited
  fi
  exec 8>&-
  send_reply "$outcome"
}

# Follows start_detached_worker. When the worker exits, prints its last log line and replies.
watch_worker() {
  {
    flock --shared "$record.pid" tail -n 1 "$record.log" || true
    send_reply exited
  } &
  kill_group_on_disconnect
}

# stop_worker CLUSTER_ID: replies with "stopped", or with "absent" if no worker is running.
stop_worker() {
  lock_record "$1"
  if wait_for_exit 0; then
    send_reply absent
  else
    terminate_worker
    send_reply stopped
  fi
}
