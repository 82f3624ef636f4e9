import numpy as np
import torch

from tests.ops.points.geometry import squared_distances


def farthest_point_sample(points, count, start=0):
    if points.ndim == 3:
        picks = [farthest_point_sample(scene, count, start) for scene in points]
        return torch.stack(picks) if picks else torch.empty(0, count, dtype=torch.int64)
    points = points.numpy()
    finite = np.isfinite(points).all(1)
    picks = torch.full((count,), -1)
    nearest = np.where(finite, np.inf, -1).astype(points.dtype)
    for i in range(count if finite.any() else 0):
        picks[i] = pick = start if i == 0 and finite[start] else nearest.argmax()
        nearest = np.fmin(nearest, squared_distances(points, points[pick, None])[0])
    return picks
