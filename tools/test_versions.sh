#!/usr/bin/env bash
# Runs the tests of what a vehicle runs, below the nodes, on the libraries of two ROS distributions.
set -euo pipefail
cd "$(dirname "$0")/.."

check() {
  local venv=build/venv-$1 version=$2 python=python$2
  shift 2
  if [ ! "$venv/installed" -nt "$0" ] || [ ! "$venv/installed" -nt pyproject.toml ]; then
    if ! PYENV_VERSION=$version $python -c '' 2> /dev/null; then
      if ! command -v micromamba > /dev/null; then
        echo "Skipping $venv: it needs $python, from the system, pyenv or micromamba."
        return
      fi
      micromamba create --quiet --yes --prefix "$PWD/$venv-python" -c conda-forge "python=$version"
      python=$venv-python/bin/python
    fi
    PYENV_VERSION=$version $python -m venv "$venv"
    # Only the dependencies, and from a copy: `make setup` may be building in the checkout.
    mkdir -p "$venv/needs" && cp pyproject.toml README.md LICENSE "$venv/needs"
    "$venv/bin/python" -m pip install --quiet --quiet --no-compile "./$venv/needs[cpu,tools]" \
      hypothesis pytest "$@"
    touch "$venv/installed"
  fi
  echo "Python $version with $*"
  env -u PYTHONPATH OMP_NUM_THREADS=1 "$venv/bin/python" -m pytest --quiet --disable-warnings \
    -p no:cacheprovider test/sensing test/models test/messages test/autonomy
}

check humble 3.10 "numpy==1.21.*" "opencv-python-headless==4.5.4.*" "scipy==1.8.*" "pillow==9.0.*" "onnxruntime<1.24"
check jazzy 3.12 "numpy==1.26.*" "opencv-python-headless==4.6.*" "scipy==1.11.*" "pillow==10.2.*"
