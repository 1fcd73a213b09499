# For params_file: a vehicle whose pose is in `map`, in metres east, north and up of a UTM zone.
# A vehicle's file holds only its differences from the defaults in docs/reference.md.
/**:
  ros__parameters:
    crs: EPSG:32750
/**/classifier:
  ros__parameters:
    # A stills camera that takes one frame every 15 s.
    camera_timeout_s: 20.0
/**/mapper:
  ros__parameters:
    # Leave the other cores to navigation and control.
    threads: 1
