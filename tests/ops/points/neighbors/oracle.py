import numpy as np
import torch

from tests.ops.points.geometry import squared_distances


def _allowed_pairs(x, y, batch_x, batch_y, loop):
    allowed = np.isfinite(y).all(1)[:, None] & np.isfinite(x).all(1)
    if batch_x is not None:
        allowed &= batch_y.numpy()[:, None] == batch_x.numpy()
    if not loop:
        np.fill_diagonal(allowed, False)
    return allowed


def radius(x, y, r, batch_x=None, batch_y=None, max_num_neighbors=None, keep="first", loop=True):
    x, y = x.numpy(), y.numpy()
    squares = squared_distances(x, y)
    with np.errstate(all="ignore"):
        near = squares < x.dtype.type(r) * x.dtype.type(r)
    near &= _allowed_pairs(x, y, batch_x, batch_y, loop)
    if max_num_neighbors is not None:
        priority = np.where(near, squares if keep == "nearest" else 0, np.inf)
        np.put_along_axis(near, priority.argsort(1, kind="stable")[:, max_num_neighbors:], False, 1)
    return torch.from_numpy(np.stack(near.nonzero()))


def radius_graph(x, r, batch=None, loop=False, **options):
    return radius(x, x, r, batch, batch, loop=loop, **options).flip(0)


def knn(x, y, k, batch_x=None, batch_y=None, loop=True):
    x, y = x.numpy(), y.numpy()
    allowed = _allowed_pairs(x, y, batch_x, batch_y, loop)
    # NaN sorts after infinity, which a distance may overflow to.
    order = np.where(allowed, squared_distances(x, y), np.nan).argsort(1, kind="stable")[:, :k]
    queries, ranks = np.take_along_axis(allowed, order, 1).nonzero()
    return torch.from_numpy(np.stack([queries, order[queries, ranks]]))


def knn_graph(x, k, batch=None, loop=False):
    return knn(x, x, k, batch, batch, loop).flip(0)


def _in_rows(edges, queries, width):
    counts = torch.bincount(edges[0], minlength=queries)
    used = torch.arange(width) < counts[:, None]
    return torch.full(used.shape, -1).masked_scatter(used, edges[1]), counts


def radius_padded(x, y, r, max_num_neighbors, **options):
    edges = radius(x, y, r, max_num_neighbors=max_num_neighbors, **options)
    return _in_rows(edges, len(y), max_num_neighbors)


def knn_padded(x, y, k, batch_x=None, batch_y=None):
    return _in_rows(knn(x, y, k, batch_x, batch_y), len(y), k)
