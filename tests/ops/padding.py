"""What the fixed-size forms make of a result whose size depends on the data."""

import torch


def padded(rows, count, spare):
    """The first `count` rows, with as many rows of `spare` as are missing."""
    missing = max(count - len(rows), 0)
    return torch.cat([rows[:count], rows.new_full((missing, *rows.shape[1:]), spare)])
