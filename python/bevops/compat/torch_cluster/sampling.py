"""torch_cluster's farthest-point sampling."""

import torch
from torch import Tensor
from torch.nn.functional import pad

import bevops
from bevops.compat._conditions import holds, is_as_long
from bevops.compat._errors import own_errors
from bevops.compat._offsets import offsets_of
from bevops.compat.torch_cluster.arguments import as_ids, as_points
from bevops.torch import recording

# bevops gives each scene of a call a row as long as the longest. This bounds the waste.
_MOST_PADDING = 4


def _offsets(src: Tensor, batch: Tensor | None, ptr: Tensor | list[int] | None) -> Tensor:
    count = src.shape[0]
    if ptr is not None:
        offsets = recording.stacked(ptr, "cpu")
        is_list = offsets.ndim == 1 and offsets.shape[0] > 1 and not offsets.is_floating_point()
        if not is_list or not holds(
            (offsets[0] >= 0) & (offsets[-1] <= count) & (offsets.diff() >= 0).all(),
            "fps: ptr must be sorted and within src",
        ):
            raise ValueError(
                f"fps: ptr must be 2 or more sorted integers from 0 to {count}, got {ptr}"
            )
        return offsets.long()
    if batch is None:
        return recording.stacked([0, count], "cpu")
    if batch.shape != src.shape[:1] or not holds(
        (batch.diff(prepend=batch.new_zeros(1)) >= 0).all(),
        "fps: batch must be sorted ids of 0 or more",
    ):
        raise ValueError(f"fps: batch must be {count} sorted ids of 0 or more, got {batch}")
    scenes = recording.size_in(batch[-1] + 1)
    return offsets_of(bevops.scatter(torch.ones_like(batch), batch, size=scenes)).cpu()


def _shares(ratio: Tensor | float | None) -> Tensor:
    if isinstance(ratio, Tensor):
        shares = ratio.detach().cpu()
    else:
        shares = torch.tensor(0.5 if ratio is None else ratio, dtype=torch.float32, device="cpu")
    rule = "fps: ratio must be finite and above 0"
    if not holds(((shares > 0) & shares.isfinite()).all(), rule):
        raise ValueError(f"{rule}, got {ratio}")
    return shares


def _sample(points: Tensor, offsets: Tensor, counts: Tensor, starts: Tensor) -> Tensor:
    picks = bevops.farthest_point_sample(
        points, recording.size_in(counts.max()), ptr=offsets, counts=counts, starts=starts
    )
    return picks[picks >= 0]


def _sample_in_groups(points: Tensor, sizes: Tensor, counts: Tensor, starts: Tensor) -> Tensor:
    """One call for each group of scenes with like counts."""
    if len(counts) * counts.max() <= _MOST_PADDING * counts.sum():
        return _sample(points, offsets_of(sizes), counts, starts)
    scene_of_point = torch.repeat_interleave(sizes).to(points.device)
    waiting, groups = counts > 0, []
    while waiting.any():
        chosen = waiting & (_MOST_PADDING * counts >= counts[waiting].max())
        rows = chosen.to(points.device)[scene_of_point].nonzero()[:, 0]
        offsets = offsets_of(sizes[chosen])
        groups.append(rows[_sample(points[rows], offsets, counts[chosen], starts[chosen])])
        waiting &= ~chosen
    picks = torch.cat(groups)
    return picks[scene_of_point[picks].argsort(stable=True)]


def _sample_at_once(points: Tensor, offsets: Tensor, counts: Tensor, starts: Tensor) -> Tensor:
    """The points before and after the offsets are two more scenes, which give no picks."""
    whole = torch.cat([pad(offsets, (1, 0)), recording.stacked([points.shape[0]], "cpu")])
    return _sample(points, whole, pad(counts, (1, 1)), pad(starts, (1, 1)))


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
    if src.shape[0] == 0:
        return src.new_empty(0, dtype=torch.long)
    offsets = _offsets(src, as_ids(batch), ptr)
    sizes = offsets.diff()
    if shares.ndim > 1 or (shares.numel() != 1 and not is_as_long(shares, sizes)):
        raise ValueError(f"fps: ratio must be 1 or {len(sizes)} numbers, got {list(shares.shape)}")
    # In float32, as there: in float64, 0.07 of 100 points would be 8.
    counts = (sizes.float() * shares).ceil().long()
    starts = torch.zeros_like(sizes)
    if random_start:
        starts = torch.randint_like(sizes, 2**31 - 1) % sizes.clamp(min=1)
    points = as_points(src.detach()).flatten(1)
    if recording.is_under_way():
        # How many groups there are, only the data can tell.
        return _sample_at_once(points, offsets, counts, starts)
    first, last = int(offsets[0]), int(offsets[-1])
    return first + _sample_in_groups(points[first:last], sizes, counts, starts)
