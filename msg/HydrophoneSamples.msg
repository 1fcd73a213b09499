# A chunk of sound. Chunks follow each other without gaps or overlap.

# The stamp is the time of the first sample, on the clock of the camera and the pose.
std_msgs/Header header

uint32 sample_rate_hz

# At least 1. The classifier listens to the first.
uint16 channels

# Interleaved by channel, with full scale at -1 and 1.
float32[] samples
