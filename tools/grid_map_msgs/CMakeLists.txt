cmake_minimum_required(VERSION 3.20)
project(grid_map_msgs)

find_package(ament_cmake REQUIRED)
find_package(rosidl_default_generators REQUIRED)
find_package(geometry_msgs REQUIRED)
find_package(std_msgs REQUIRED)

get_filename_component(definitions ../../avf_ros/files/definitions/grid_map_msgs ABSOLUTE)
rosidl_generate_interfaces(${PROJECT_NAME}
  ${definitions}:msg/GridMap.msg
  ${definitions}:msg/GridMapInfo.msg
  DEPENDENCIES geometry_msgs std_msgs
)
ament_package()
