"""torch_cluster's farthest-point sampling."""

import torch
from torch import Tensor

import bevops
from bevops.compat._errors import own_errors
from bevops.compat._offsets import offsets_of
from bevops.compat.torch_cluster.arguments import as_ids, as_points

# bevops gives each scene of a call a row as long as the longest. This bounds the waste.
_MOST_PADDING = 4


def _offsets(src: Tensor, batch: Tensor | None, ptr: Tensor | list[int] | None) -> Tensor:
    if ptr is not None:
        offsets = torch.as_tensor(ptr, device="cpu")
        is_list = offsets.ndim == 1 and len(offsets) > 1 and not offsets.is_floating_point()
        if not is_list or offsets[0] < 0 or offsets[-1] > len(src) or (offsets.diff() < 0).any():
            raise ValueError(
                f"fps: ptr must be 2 or more sorted integers from 0 to {len(src)}, got {ptr}"
            )
        return offsets.long()
    if batch is None:
        return torch.tensor([0, len(src)], device="cpu")
    if batch.shape != src.shape[:1] or (batch.diff(prepend=batch.new_zeros(1)) < 0).any():
        raise ValueError(f"fps: batch must be {len(src)} sorted ids of 0 or more, got {batch}")
    return offsets_of(batch.bincount()).cpu()


def _shares(ratio: Tensor | float | None) -> Tensor:
    if isinstance(ratio, Tensor):
        shares = ratio.detach().cpu()
    else:
        shares = torch.tensor(0.5 if ratio is None else ratio, dtype=torch.float32, device="cpu")
    if not ((shares > 0) & shares.isfinite()).all():
        raise ValueError(f"fps: ratio must be finite and above 0, got {ratio}")
    return shares


def _sample(points: Tensor, sizes: Tensor, counts: Tensor, starts: Tensor) -> Tensor:
    picks = bevops.farthest_point_sample(
        points, int(counts.max()), ptr=offsets_of(sizes), counts=counts, starts=starts
    )
    return picks[picks >= 0]


def _sample_in_groups(points: Tensor, sizes: Tensor, counts: Tensor, starts: Tensor) -> Tensor:
    """One call for each group of scenes with like counts."""
    if len(counts) * counts.max() <= _MOST_PADDING * counts.sum():
        return _sample(points, sizes, counts, starts)
    scene_of_point = torch.repeat_interleave(sizes).to(points.device)
    waiting, groups = counts > 0, []
    while waiting.any():
        chosen = waiting & (_MOST_PADDING * counts >= counts[waiting].max())
        rows = chosen.to(points.device)[scene_of_point].nonzero()[:, 0]
        groups.append(rows[_sample(points[rows], sizes[chosen], counts[chosen], starts[chosen])])
        waiting &= ~chosen
    picks = torch.cat(groups)
    return picks[scene_of_point[picks].argsort(stable=True)]


@own_errors(points="src")
def fps(
    src: Tensor,
    batch: Tensor | None = None,
    ratio: Tensor | float | None = None,
    random_start: bool = True,
    batch_size: int | None = None,
    ptr: Tensor | list[int] | None = None,
) -> Tensor:
    """`bevops.farthest_point_sample` of a share of each scene, by default half, rounded up."""
    shares = _shares(ratio)
    if not len(src):
        return src.new_empty(0, dtype=torch.long)
    offsets = _offsets(src, as_ids(batch), ptr)
    sizes = offsets.diff()
    if shares.ndim > 1 or shares.numel() not in (1, len(sizes)):
        raise ValueError(f"fps: ratio must be 1 or {len(sizes)} numbers, got {list(shares.shape)}")
    # In float32, as there: in float64, 0.07 of 100 points would be 8.
    counts = (sizes.float() * shares).ceil().long()
    starts = torch.zeros_like(sizes)
    if random_start:
        starts = torch.randint_like(sizes, 2**31 - 1) % sizes.clamp(min=1)
    first, last = int(offsets[0]), int(offsets[-1])
    points = as_points(src.detach()[first:last]).flatten(1)
    return first + _sample_in_groups(points, sizes, counts, starts)
