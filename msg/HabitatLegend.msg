# The meaning of habitat_grid: a cell that holds i is classes[i], and -1 is unknown.
string[] classes
