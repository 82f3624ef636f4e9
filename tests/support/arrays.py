"""Test inputs in awkward layouts, and comparisons that know each type's precision."""

import numpy as np
import torch
from bevops.check import results
from hypothesis import strategies as st

FLOATS = [torch.float32, torch.float64, torch.float16, torch.bfloat16]
TOLERANCE = {getattr(torch, name): share for name, share in results.TOLERANCE.items()}
as_tuple = results.as_tuple

seeds = st.integers(0, 2**31)
# Around every vector width, and past one block of channels.
channel_counts = st.sampled_from([1, 2, 3, 4, 5, 8, 15, 16, 17, 32, 48, 64, 67, 130])


def scrambled(tensor):
    """The same values with axes in a random order in memory, some gaps, and an odd offset."""
    order = torch.randperm(tensor.ndim).tolist()
    steps = torch.randint(1, 3, (tensor.ndim,)).tolist()
    room = tensor.new_zeros([tensor.shape[axis] * steps[axis] + 1 for axis in order])
    room = room.permute([order.index(axis) for axis in range(tensor.ndim)])
    return room[tuple(slice(1, None, step) for step in steps)].copy_(tensor)


layouts = st.sampled_from([torch.clone, scrambled])


def assert_close(actual, expected, dtype=None):
    """To the precision of the actual type, as a share of the largest expected value."""
    expected = expected.detach().double()
    scale = max(1.0, expected.nan_to_num(0, 0, 0).abs().max().item()) if expected.numel() else 1.0
    tolerance = TOLERANCE.get(dtype or actual.dtype, 0) * scale
    torch.testing.assert_close(
        actual.detach().cpu().double(), expected, rtol=0, atol=tolerance, equal_nan=True
    )


def assert_same(actual, expected):
    for a, e in zip(actual, expected, strict=True):
        torch.testing.assert_close(a.cpu(), e, rtol=0, atol=0, equal_nan=True)


def ones(*shape, dtype=np.float32):
    return np.ones(shape, dtype)


def halves(*shape):
    return [ones(*shape, dtype=np.float16) for _ in range(3)]
