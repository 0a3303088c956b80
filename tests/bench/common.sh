#!/usr/bin/env bash
# Setup and timing functions for the benchmark scripts. Sourcing this file changes to a temporary
# directory.
#
# Environment: RUNS is the number of runs per measurement (3), and SIMD the instruction set (avx2).

source_directory=$(cd "$(dirname "${BASH_SOURCE[0]}")/../.." && pwd)
scene_directory=$source_directory/tests/bench/scenes
tessera=$source_directory/build/bin/tessera
RUNS=${RUNS:-3}
SIMD=${SIMD:-avx2}
temp_directory=$(mktemp -d)
trap 'rm -rf "$temp_directory"' EXIT
cd "$temp_directory" || exit
export LC_ALL=C scene_directory tessera
echo "SIMD=$SIMD RUNS=$RUNS"

# evaluate_expression EXPRESSION [DECIMALS]
evaluate_expression() { awk "BEGIN { printf \"%.${2:-2}f\", $1 }"; }

# Prints the mean of the numbers in FILE, which has one per line.
compute_mean() { awk '{ sum += $1 } END { printf "%.4f", sum / NR }' "$1"; }

# Runs a command with its output in the file `log`, and sets wall_seconds and cpu_seconds (user plus
# system). Exits if the command fails.
time_command() {
  local TIMEFORMAT='%3R %3U %3S' user_seconds system_seconds
  { time "$@" >log 2>&1; } 2>timing || { cat log >&2 && exit 1; }
  # shellcheck disable=SC2034 # The callers read it.
  read -r wall_seconds user_seconds system_seconds <timing
  # shellcheck disable=SC2034
  cpu_seconds=$(evaluate_expression "$user_seconds + $system_seconds" 3)
}
