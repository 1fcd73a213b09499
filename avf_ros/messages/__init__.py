"""Anything with a ROS message's fields, to and from records. No ROS import."""
