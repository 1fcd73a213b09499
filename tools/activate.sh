# Source this from bash after `make setup`: it puts avf, ROS 2 and our messages on the paths.
avf_root=$(cd "$(dirname "${BASH_SOURCE[0]}")/.." && pwd)
source "$avf_root/.venv/bin/activate"
if [ -d "$avf_root/.venv/share/ament_index" ]; then
  export AMENT_PREFIX_PATH="$avf_root/.venv${AMENT_PREFIX_PATH:+:$AMENT_PREFIX_PATH}"
fi
if [ -f "$avf_root/install/setup.bash" ]; then
  source "$avf_root/install/setup.bash"
fi
unset avf_root
