# The habitat at one moment.

# The camera frame's header. With no camera, the frame id is empty.
std_msgs/Header header

# The vehicle at the stamp, in metres east, north and up. With no pose: an empty frame id and NaN.
string position_frame_id
geometry_msgs/Point position

# The best guess, even when unknown is set.
string label

# One probability for each class, in the same order. They sum to 1.
string[] classes
float32[] probabilities

# Which of "image", "audio" and "bathymetry" gave this answer.
string[] sensors

# Do not trust this answer.
bool unknown

# The cluster that the frame and the terrain fall in: the MixRBM's most responsible component.
# It needs no label. -1 if neither sensor was used.
int16 component

# How unlike the training data this is. Over 1 sets unknown.
float32 novelty

# For the mapper: the class probabilities without the terrain, which a map must not count twice.
float32[] direct_probabilities

# For the mapper, over the model's kinds of seabed: their probabilities from the frame alone, and
# the frame's likeness to each. Empty if the model has no bathymetry, or nothing was seen.
float32[] kinds
float32[] likeness
