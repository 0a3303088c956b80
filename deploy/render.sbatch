#!/usr/bin/env bash
# Renders in one Slurm allocation, with a coordinator on the first node and a worker on every node.
# The arguments are those of `tessera render`, and every node must find Tessera on the PATH.
#
#   sbatch --nodes=8 --time=2:00:00 render.sbatch scene.gml --frames 1-240 --video scene.mp4
#
# A job that is requeued, or resubmitted after its time limit, keeps the completed frames.
#
#SBATCH --job-name=tessera
#SBATCH --exclusive
#SBATCH --ntasks-per-node=1
#SBATCH --no-kill
#SBATCH --requeue
#SBATCH --open-mode=append
set -euo pipefail

state_directory=$(mktemp --directory)
# shellcheck disable=SC2317 # the trap calls it
clean_up() {
  rm -rf "$state_directory"
  # scancel signals only the workers. Killing srun would log them as failed tasks.
  while kill -0 "${srun_pid:-}" 2>/dev/null; do
    scancel --quiet --signal=INT "$SLURM_JOB_ID" || true
    sleep 0.2
  done
  jobs -pr | xargs --no-run-if-empty kill || true
  wait
}
trap clean_up EXIT

tessera serve --state "$state_directory" --listen '[::]:0' --http 127.0.0.1:0 \
  2>"$state_directory/log" &
coordinator_pid=$!
until [[ -e $state_directory/join.json ]]; do
  kill -0 $coordinator_pid 2>/dev/null || { cat "$state_directory/log" >&2 && exit 1; }
  sleep 0.05
done

# srun copies its standard input to each task, so the secret is not written to a shared file system.
srun --whole --no-kill --kill-on-bad-exit=0 --wait=0 \
  tessera-worker --join - --nice 0 --quiet <"$state_directory/worker.json" &
srun_pid=$!
while kill -0 $srun_pid 2>/dev/null &&
  [[ -z $(tessera workers --join "$state_directory/join.json" 2>/dev/null) ]]; do
  sleep 0.1
done

tessera render --join "$state_directory/join.json" --resume "$@" &
render_pid=$!

# `wait -n -p` would need bash 5.1.
while kill -0 $render_pid 2>/dev/null; do
  if ! kill -0 $srun_pid 2>/dev/null || ! kill -0 $coordinator_pid 2>/dev/null; then
    echo "tessera: error: the workers or the coordinator ended before the render did" >&2
    exit 1
  fi
  sleep 0.1
done
wait $render_pid
