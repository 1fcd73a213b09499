"""The classifier and the mapper: records in, records out, with no ROS, clock or thread."""
