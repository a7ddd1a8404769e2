# Sourced by .ci/install, minimal and wheel. They work in a scratch folder, away from the checkout.
source "$(dirname "${BASH_SOURCE[0]}")/../../.ci/setup.sh"

scratch=$(realpath "$(mktemp -d)")
trap 'wait; rm -rf "$scratch"' EXIT
cd "$scratch"
cp -R "$root/tests/package" "$root/tests/example" .
unset LD_LIBRARY_PATH CMAKE_BUILD_TYPE CMAKE_GENERATOR CMAKE_EXPORT_COMPILE_COMMANDS CFLAGS

fail() {
  echo "$0: $1" >&2
  exit 1
}

# expect STATUS TEXT COMMAND...
expect() {
  local status=0 output
  output=$("${@:3}" 2>&1) || status=$?
  [[ $status == "$1" && $output == *"$2"* ]] ||
    fail "${*:3} should exit $1 and say '$2', but exited $status and said: $output"
}

quietly() {
  expect 0 "" "$@"
}

# Runs a build of tests/example/all_reduce.c.
expect_sum() {
  expect 0 "device 3 holds 10" "$@"
}

# Runs a build of tests/example/tools.c.
expect_tools() {
  expect 0 "all as expected" "$@" "$root/docs/guides/samples" tools.db
}

# lacks WHAT PATTERN COMMAND...: no line of the command's output matches.
lacks() {
  local output
  output=$("${@:3}") || fail "${*:3} failed"
  ! grep -E "$2" <<<"$output" >&2 || fail "$1"
}

# Makes rehearse.git of the files as they are now, whatever state the checkout's own is in.
snapshot_repository() {
  install_missing git
  local git=(git --git-dir=rehearse.git --work-tree="$root" -c user.name=ci -c user.email=ci@rehearse.invalid)
  quietly git init --bare --initial-branch=main rehearse.git
  quietly "${git[@]}" add --all
  quietly "${git[@]}" commit --no-gpg-sign --no-verify --message=snapshot
}
