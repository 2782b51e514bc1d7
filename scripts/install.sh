# shellcheck shell=bash
# The part of ./dev that installs things: system packages, and Python packages under build/.

say() { printf 'dev: %s\n' "$*" >&2; }

die() {
  say "$@"
  exit 1
}

is_installed() {
  # Boost's versioned packages conflict with one another, and any of them will do.
  [[ $1 == libboost-dev && -e /usr/include/boost/version.hpp ]] ||
    dpkg-query --show --showformat='${db:Status-Status}\n' "$1" 2>/dev/null | grep -qx installed
}

install_packages() {
  if ! command -v apt-get >/dev/null; then
    say "this system has no apt-get. If the next step fails, install its equivalents of: $*"
    return
  fi
  local package missing=() as_root=()
  for package in "$@"; do
    is_installed "$package" || missing+=("$package")
  done
  ((${#missing[@]} > 0)) || return 0

  local remedy="as root, run: apt-get install ${missing[*]}"
  if ((EUID != 0)); then
    command -v sudo >/dev/null || die "packages are missing, and there is no sudo; $remedy"
    as_root=(sudo)
  fi
  say "installing with ${as_root[*]:+sudo }apt-get: ${missing[*]}"
  "${as_root[@]}" apt-get update -qq || say "some package lists could not be updated; trying with the old ones"
  "${as_root[@]}" env DEBIAN_FRONTEND=noninteractive \
    apt-get install -y -qq --no-remove --no-install-recommends "${missing[@]}" ||
    die "the packages could not be installed; $remedy"
}

# Runs the pip of build/venv, which is made on first use.
venv_pip() {
  if ! build/venv/bin/python -m pip --version &>/dev/null; then
    python3 -c 'import ensurepip' &>/dev/null || install_packages ca-certificates python3-venv
    python3 -m venv --clear build/venv || return
  fi
  build/venv/bin/python -m pip --disable-pip-version-check --quiet "$@"
}

install_python_tools() {
  local stamp=build/venv/tools.txt
  grep -qsxF -- "$*" "$stamp" && return
  say "installing into build/venv: $*"
  venv_pip install "$@" || die "pip could not install $*"
  echo "$*" >>"$stamp"
}

# Takes the folder, the variable that asks for it, and the packages.
install_from_conda() {
  local folder=$1 variable=$2
  shift 2
  grep -qsxF -- "$*" "$folder/installed.txt" && return
  command -v micromamba >/dev/null ||
    die "$folder is installed with micromamba, which is missing. Install it, or unset $variable"
  say "installing into $folder: $*"
  rm -rf "$folder"
  micromamba create --quiet --yes --prefix "$PWD/$folder" --override-channels --channel conda-forge "$@" ||
    die "micromamba could not install $*"
  echo "$*" >"$folder/installed.txt"
}

# With build/venv's version of Python, so that the same build of our module loads in both.
install_torch() {
  install_from_conda build/torch WARPSMITH_REQUIRE_TORCH \
    "python=$(build/venv/bin/python -c 'import sysconfig; print(sysconfig.get_python_version())')" "$@"
}

# Takes the folder and the wheels. The folder appears only when it is complete, so an interrupted download is not
# taken for a toolkit.
unpack_wheels() {
  local folder=$1
  shift
  rm -rf "$folder.partial"
  venv_pip install --no-deps --only-binary :all: --target "$folder.partial" "$@" || return
  rm -rf "$folder"
  mv "$folder.partial" "$folder"
}

# Reads CUDA 13's wheels, and prints those to install. Its libraries need driver 580 and a GPU from Turing on. Without
# those its headers still serve, beside the libraries of CUDA 12. Both builds of cuDNN have the same files.
wheels_for_this_machine() {
  local gpus
  gpus=$(nvidia-smi --query-gpu=driver_version,compute_cap --format=csv,noheader 2>/dev/null) || gpus=
  if awk -F ', *' '/^[0-9]/ && ($1 + 0 < 580 || $2 + 0 < 7.5) { old = 1 } END { exit !old }' <<<"$gpus"; then
    sed s/cudnn-cu13/cudnn-cu12/
    printf '%s\n' nvidia-cublas-cu12==12.8.4.1 nvidia-cuda-cupti-cu12==12.8.90 nvidia-cuda-nvrtc-cu12==12.8.93
  else
    cat
  fi
}

install_wheels() {
  say "no CUDA toolkit of version 12.4 or later was found; installing NVIDIA's wheels into build/wheels: $*"
  unpack_wheels build/wheels "$@" ||
    die "pip could not install NVIDIA's wheels. Install a CUDA toolkit, or build without CUDA:" \
      "cmake --preset default -D WARPSMITH_CUDA=OFF"
}
