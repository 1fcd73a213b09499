"""The classifier, mapper and planner: records in, records out, with no ROS, clock or thread."""
