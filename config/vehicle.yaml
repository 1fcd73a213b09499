# An example for params_file. A vehicle's own file holds only its differences from the defaults,
# which `ros2 param describe` and docs/nodes.md explain.
/**/classifier:
  ros__parameters:
    # A stills camera that takes one frame every 15 s.
    camera_timeout_s: 20.0

/**/mapper:
  ros__parameters:
    # Leave the other cores to navigation and control.
    threads: 1
