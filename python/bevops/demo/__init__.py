"""`bevops demo`: the five core operators at work on one LiDAR sweep."""
