"""The ROS 2 nodes and the bag player: the only use of rclpy."""
