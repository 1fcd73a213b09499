# For params_file: a vehicle whose odometry is in `world_ned`, in metres north, east and down from
# its launch point. The outputs are in `world`, that frame's east-north-up twin.
/**:
  ros__parameters:
    map_frame: world_ned
    datum: [-33.59, 115.21]
    base_frame: base_link
    swath_m: 3.0
