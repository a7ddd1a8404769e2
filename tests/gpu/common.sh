# Sourced by the scripts of this folder. They need built binaries, bash, coreutils and sed only.

here=$(cd "$(dirname "${BASH_SOURCE[0]}")" && pwd)
root=${here%/tests/gpu}
build=${BUILD:-$root/build}
scratch=$(mktemp -d)
trap 'rm -rf "$scratch"' EXIT

# quit STATUS MESSAGE
quit() {
  echo "$0: $2" >&2
  exit "$1"
}

[[ -x $build/rehearse ]] || quit 4 "$build/rehearse is missing; build it, or set BUILD to its folder"
# What `pack` brought along.
[[ ! -d $build/lib ]] || export LD_LIBRARY_PATH=${LD_LIBRARY_PATH:+$LD_LIBRARY_PATH:}$build/lib

rehearse() {
  "$build/rehearse" "$@"
}

# ask DATABASE SQL: the values of one column, a line each. They must need no quoting in CSV.
ask() {
  rehearse query --db "$1" --csv "$2" | sed '1d; s/\r$//'
}
