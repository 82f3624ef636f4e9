import numpy as np


def squared_distances(x, y):
    squares = np.zeros((len(y), len(x)), x.dtype)
    with np.errstate(all="ignore"):
        for axis in range(x.shape[1]):
            squares += (y[:, None, axis] - x[:, axis]) ** 2
    return squares
