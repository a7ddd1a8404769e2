# Sourced by the benchmarks, which docs/speed.md describes.

source "$(dirname "${BASH_SOURCE[0]}")/../../.ci/setup.sh"
export LC_ALL=C
bench=$root/tests/bench

# prepare [PACKAGE]...: builds, and makes the folder $scratch, on the disk that results go to.
prepare() {
  install_missing "$@"
  build build bench_speed
  scratch=$(mktemp -d "$root/build/bench.XXXXXX")
  trap 'rm -rf "$scratch"' EXIT
}

# median COUNT COMMAND...: the seconds, CPU seconds and peak MiB of the run of median length.
# The last run's output stays in $scratch/output.
median() {
  local count=$1 run
  shift
  for ((run = 0; run < count; run++)); do
    rm -f "$scratch/runs.db"
    "$root/build/bench_measure" "$@" 2>"$scratch/output" || {
      cat "$scratch/output" >&2
      exit 1
    }
  done | sort -n | sed -n "$(((count + 1) / 2))p"
}

# recorded FILE GPUS [--no-fold]: the whole program, recording into a new database.
recorded() {
  median "${RUNS:-3}" "$root/build/rehearse" run "$bench/$1" --backend sim --set "gpus=$2" \
    --db "$scratch/runs.db" "${@:3}"
}

unrecorded() {
  median "${RUNS:-3}" "$root/build/bench_unrecorded" "$bench/$1" "${@:2}"
}
