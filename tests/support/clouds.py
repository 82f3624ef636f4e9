"""Point clouds and scenes that are hard on a search."""

import math

import torch
from hypothesis import strategies as st


def lattice(count, dimensions):
    """Full of duplicates, ties, and pairs exactly at the radius."""
    return torch.randint(0, 12, (count, dimensions)) / 2


def spoiled(count, dimensions):
    points = 6 * torch.rand(count, dimensions)
    odd = torch.tensor([math.nan, math.inf, -math.inf, 3e38, -1e20])[
        torch.randint(0, 5, points.shape)
    ]
    return torch.where(torch.rand(points.shape) < 0.03, odd, points)


def clustered(count, dimensions):
    return torch.randn(count, dimensions) * 10 ** (3 * torch.rand(count, 1) - 2) + 1000


def crowded(count, dimensions):
    """Most points lie at the origin, and one is so far off that its distances overflow."""
    points = torch.rand(count, dimensions) * (torch.rand(count, 1) < 0.2)
    points[count // 2 : count // 2 + 1] = 1e30
    return points


def of_every_scale(count, dimensions):
    return torch.randn(count, dimensions) * 2.0 ** torch.randint(-70, 60, (count, 1))


clouds = st.sampled_from([lattice, spoiled, clustered, crowded, of_every_scale])
real_types = st.sampled_from([torch.float32, torch.float32, torch.float64])


def scene_ids(count, ids=(0, 2, 3)):
    """Of six scenes, so that some are empty."""
    return torch.tensor(ids)[torch.randint(0, len(ids), (count,))].sort().values


def offsets_of(ids):
    return torch.searchsorted(ids, torch.arange(7))


def on(device, options):
    return {k: v.to(device) if isinstance(v, torch.Tensor) else v for k, v in options.items()}
