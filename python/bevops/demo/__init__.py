"""`bevops demo`: the operators at work on one LiDAR sweep."""
