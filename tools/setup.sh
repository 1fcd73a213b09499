#!/usr/bin/env bash
# Usage: tools/setup.sh EXTRAS. Leaves .venv/ with those extras, and colcon's install/.
set -eo pipefail
cd "$(dirname "$0")/.."
extras=$1

if [ -n "$ROS_DISTRO" ]; then
  ros=distribution
elif [ "$(uname -sm)" = "Linux x86_64" ]; then
  ros=wheels
else
  ros=none
  echo "No ROS 2 is sourced, and its wheels exist only for x86-64 Linux: the nodes are not built."
fi

stamp=".venv/installed-$ros-$extras"
if [ ! "$stamp" -nt pyproject.toml ] || [ ! "$stamp" -nt tools/ros-wheels.txt ]; then
  requirements=(--editable ".[$extras]")
  if [ $ros = distribution ]; then
    python3 -m venv --system-site-packages .venv
    # The distribution's compiled messages need the NumPy that they were built with.
    requirements+=("numpy==$(python3 -c 'import numpy; print(numpy.__version__)')")
  else
    python3 -m venv .venv
  fi
  if [ $ros = wheels ]; then
    requirements+=(--requirement tools/ros-wheels.txt)
  fi
  touch .venv/COLCON_IGNORE
  echo "Installing avf_ros[$extras] into .venv"
  .venv/bin/python -m pip install --quiet --quiet "${requirements[@]}"
  if [ $ros = wheels ]; then
    # The wheels name include folders of the machine that built them, which CMake refuses.
    sed -i 's|\(INTERFACE_INCLUDE_DIRECTORIES\) "/opt/python/.*"|\1 ""|' \
      .venv/share/*/cmake/export_*__rosidl_generator_pyExport.cmake
    # colcon's setup files source one of these from every prefix that they were built on.
    touch .venv/local_setup.{sh,bash,zsh}
  fi
  touch "$stamp"
fi
[ $ros != none ] || exit 0

source .venv/bin/activate
if [ $ros = wheels ]; then
  export AMENT_PREFIX_PATH="$VIRTUAL_ENV" CMAKE_PREFIX_PATH="$VIRTUAL_ENV"
fi
packages=(.)
for name in grid_map_msgs tf2_msgs vision_msgs; do
  if [ ! -d "/opt/ros/$ROS_DISTRO/share/$name" ]; then
    tools/stand_in.sh $name "build/stand_ins/$name"
    packages+=("build/stand_ins/$name")
  fi
done
python -m colcon build --symlink-install --paths "${packages[@]}" \
  --cmake-args --no-warn-unused-cli -Wno-dev -DBUILD_TESTING=OFF \
  -DPython3_EXECUTABLE="$VIRTUAL_ENV/bin/python"
