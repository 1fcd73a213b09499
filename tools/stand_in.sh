#!/usr/bin/env bash
# Usage: tools/stand_in.sh DEFINITIONS FOLDER. Writes an interface package with the fields in
# avf_ros/files/definitions/DEFINITIONS, for the demo and the tests where the real one is missing.
set -euo pipefail
name=${1%%.*}
mkdir -p "$2"
cp -Rp "$(dirname "$0")/../avf_ros/files/definitions/$1/msg" "$2"
[ ! -f "$2/package.xml" ] || exit 0

cat > "$2/CMakeLists.txt" <<END
cmake_minimum_required(VERSION 3.20)
project($name)
foreach(package ament_cmake rosidl_default_generators geometry_msgs std_msgs)
  find_package(\${package} REQUIRED)
endforeach()
file(GLOB messages RELATIVE \${CMAKE_CURRENT_SOURCE_DIR} CONFIGURE_DEPENDS msg/*.msg)
rosidl_generate_interfaces($name \${messages} DEPENDENCIES geometry_msgs std_msgs)
ament_package()
END

cat > "$2/package.xml" <<END
<?xml version="1.0"?>
<package format="3">
  <name>$name</name>
  <version>0.0.0</version>
  <description>A stand-in with the same fields.</description>
  <maintainer email="maintainers@avf-ros.invalid">avf_ros maintainers</maintainer>
  <license>Apache-2.0</license>
  <buildtool_depend>ament_cmake</buildtool_depend>
  <buildtool_depend>rosidl_default_generators</buildtool_depend>
  <depend>geometry_msgs</depend>
  <depend>std_msgs</depend>
  <member_of_group>rosidl_interface_packages</member_of_group>
  <export><build_type>ament_cmake</build_type></export>
</package>
END
