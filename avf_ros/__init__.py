# The generated avf_ros.msg and avf_ros.srv live in colcon's install tree, not beside this file.
__path__ = __import__("pkgutil").extend_path(__path__, __name__)
