import numpy as np
import torch


def radius(x, y, r, batch_x=None, batch_y=None, max_num_neighbors=None, keep="first"):
    x, y = x.numpy(), y.numpy()
    squares = np.zeros((len(y), len(x)), x.dtype)
    with np.errstate(all="ignore"):
        for axis in range(x.shape[1]):
            squares += (y[:, None, axis] - x[:, axis]) ** 2
        near = squares < x.dtype.type(r) * x.dtype.type(r)
    if batch_x is not None:
        near &= batch_y.numpy()[:, None] == batch_x.numpy()
    if max_num_neighbors is not None:
        priority = np.where(near, squares if keep == "nearest" else 0, np.inf)
        np.put_along_axis(near, priority.argsort(1, kind="stable")[:, max_num_neighbors:], False, 1)
    return torch.from_numpy(np.stack(near.nonzero()))
