# Sourced by scenarios/run, tests/run and .ci/run: installs what is missing, and builds.

root=$(cd "$(dirname "${BASH_SOURCE[0]}")/.." && pwd)

# Whether this machine has what a Debian package provides, however it came by it.
provides() {
  case $1 in
    gcc) command -v "${CC:-cc}" ;;
    libc6-dev) echo '#include <stdio.h>' | "${CC:-cc}" -E - ;;
    libclang-rt-dev) echo 'int main(void) {}' | "${CC:-cc}" -fsanitize=address,undefined -x c -o /dev/null - ;;
    xz-utils) command -v xz ;;
    groff-base) command -v groff ;;
    libxml2-utils) command -v xmllint ;;
    openmpi-bin) command -v ompi_info ;;
    mpich) command -v mpiexec.hydra ;;
    iproute2) command -v ip ;;
    slurm-client) command -v srun ;;
    python3-venv) python3 -c "import ensurepip" ;;
    python3-*) /usr/bin/python3 -c "import ${1#python3-}" ;;
    dpkg-dev) command -v dpkg-shlibdeps ;;
    libopenmpi-dev) mpicc -E -include mpi.h -x c /dev/null ;;
    libyaml-dev) pkg-config --exists yaml-0.1 ;;
    libarchive-dev) pkg-config --exists libarchive ;;
    zlib1g-dev) pkg-config --exists zlib ;;
    libexpat1-dev) pkg-config --exists expat ;;
    libxxhash-dev) pkg-config --exists libxxhash ;;
    lib*-dev) local name=${1#lib} && pkg-config --exists "${name%-dev}" ;;
    *) command -v "$1" ;;
  esac >/dev/null 2>&1
}

# Installs those of the build's packages, and of the ones named, that are missing.
install_missing() {
  local missing=() package sudo=()
  for package in gcc libc6-dev make cmake pkg-config libyaml-dev libxxhash-dev libjansson-dev \
    libsqlite3-dev libarchive-dev libyajl-dev libexpat1-dev zlib1g-dev "$@"; do
    provides "$package" || missing+=("$package")
  done
  ((${#missing[@]})) || return 0
  ((EUID == 0)) || sudo=(sudo)
  if ! command -v apt-get >/dev/null || ! command -v "${sudo[0]:-env}" >/dev/null; then
    echo "Install these packages (Debian's names), then run this again: ${missing[*]}" >&2
    exit 4
  fi
  echo "Installing missing packages${sudo[0]:+ with sudo}: ${missing[*]}" >&2
  "${sudo[@]}" apt-get update -qq >&2
  "${sudo[@]}" env DEBIAN_FRONTEND=noninteractive \
    apt-get install -y -qq --no-install-recommends "${missing[@]}" >&2
}

# from_conda_forge FOLDER PACKAGE...: installs the packages there, unless that has been done.
from_conda_forge() {
  [[ -e $1/installed && $(<"$1/installed") == "${*:2}" ]] && return
  command -v micromamba >/dev/null || { echo "Install micromamba, then run this again" >&2 && exit 4; }
  local log
  log=$(micromamba create --yes --prefix "$1" --override-channels -c conda-forge "${@:2}" 2>&1) || {
    echo "$log" >&2
    exit 4
  }
  echo "${*:2}" >"$1/installed"
}

# build FOLDER "TARGET..." [CMAKE_OPTION]...: silent unless it fails.
build() {
  local folder=$root/$1 targets log
  read -ra targets <<<"$2"
  shift 2
  echo "Building in $folder" >&2
  log=$(cmake -S "$root" -B "$folder" "$@" 2>&1 &&
    cmake --build "$folder" --target "${targets[@]}" --parallel "$(nproc)" 2>&1) || {
    echo "$log" >&2
    exit 4
  }
}
