cmake_minimum_required(VERSION 3.20)
project(avf_ros)

find_package(ament_cmake REQUIRED)
find_package(ament_cmake_python REQUIRED)
find_package(rosidl_default_generators REQUIRED)
find_package(geometry_msgs REQUIRED)
find_package(nav_msgs REQUIRED)
find_package(sensor_msgs REQUIRED)
find_package(std_msgs REQUIRED)

rosidl_generate_interfaces(${PROJECT_NAME}
  msg/HabitatClassification.msg
  msg/HabitatLegend.msg
  msg/HydrophoneSamples.msg
  srv/PlanSurvey.srv
  srv/SetQuery.srv
  DEPENDENCIES geometry_msgs nav_msgs sensor_msgs std_msgs
)

# The generator exports NumPy's include folder, which CMake refuses when .venv is in the sources.
set(bindings ${PROJECT_NAME}__rosidl_generator_py)
if(TARGET ${bindings})
  get_target_property(includes ${bindings} INTERFACE_INCLUDE_DIRECTORIES)
  if(includes)
    set_property(TARGET ${bindings}
      PROPERTY INTERFACE_INCLUDE_DIRECTORIES "$<BUILD_INTERFACE:${includes}>")
  endif()
endif()

# The generator has already installed a Python package named avf_ros, so
# ament_python_install_package would clash with it. Our subpackages go in beside its own.
ament_get_python_install_dir(python_dir)
foreach(folder
    autonomy cli demo_model messages models nodes offline reports sensing simulation training)
  install(DIRECTORY avf_ros/${folder} DESTINATION ${python_dir}/avf_ros
    PATTERN "__pycache__" EXCLUDE)
endforeach()
file(GLOB file_modules CONFIGURE_DEPENDS avf_ros/files/*.py)
install(FILES ${file_modules} DESTINATION ${python_dir}/avf_ros/files)
set(definitions ${python_dir}/avf_ros/files/definitions)
foreach(package
    audio_common_msgs.gstreamer audio_common_msgs.portaudio grid_map_msgs tf2_msgs vision_msgs)
  install(DIRECTORY avf_ros/files/definitions/${package} DESTINATION ${definitions})
endforeach()
install(DIRECTORY msg DESTINATION ${definitions}/avf_ros)

# The programs start the Python that built the package, so that they find its virtual environment.
get_executable_path(python Python3::Interpreter CONFIGURE)
function(install_program name module)
  configure_file(tools/program.py.in programs/${name} @ONLY
    FILE_PERMISSIONS OWNER_READ OWNER_WRITE OWNER_EXECUTE GROUP_READ GROUP_EXECUTE
    WORLD_READ WORLD_EXECUTE)
  install(PROGRAMS ${CMAKE_CURRENT_BINARY_DIR}/programs/${name} DESTINATION lib/${PROJECT_NAME})
endfunction()
install_program(classifier avf_ros.nodes.classifier)
install_program(mapper avf_ros.nodes.mapper)
install_program(planner avf_ros.nodes.planner)
install_program(avf avf_ros.cli.__main__)

install(DIRECTORY config launch DESTINATION share/${PROJECT_NAME}
  PATTERN "__pycache__" EXCLUDE PATTERN "fastdds.xml" EXCLUDE)
install(FILES avf_ros/nodes/fastdds.xml DESTINATION share/${PROJECT_NAME}/config)

if(BUILD_TESTING)
  add_test(NAME installed_nodes WORKING_DIRECTORY ${CMAKE_CURRENT_BINARY_DIR}
    COMMAND ${python} ${CMAKE_CURRENT_SOURCE_DIR}/test/installed.py
      ${CMAKE_INSTALL_PREFIX}/lib/${PROJECT_NAME})
endif()

ament_export_dependencies(rosidl_default_runtime)
ament_package()
