"""bevops against itself: the smallest calls, one thread against many, and tenfold sizes."""

import timeit
from collections.abc import Callable
from functools import partial
from typing import Any

import bevops
import torch

from bench.case import Case, Contest, Setting
from bench.cases import attention, boxes, grid_sample, layout, radius
from bench.measure import measure, use_threads

CALLS = 2000


def _smallest_calls() -> dict[str, tuple[Any, ...]]:
    ones, zeros = torch.ones, partial(torch.zeros, dtype=torch.int64)
    levels = (zeros(1, 2) + 1, zeros(1))
    return {
        "boxes_overlap_bev": (ones(1, 5), ones(1, 5)),
        "geometric_kernel_attention": (
            ones(1, 1, 1, 1),
            *levels,
            ones(1, 1, 1, 1, 1, 2),
            ones(1, 1, 1, 1, 1),
        ),
        "grid_sample": (ones(1, 1, 1, 1), ones(1, 1, 1, 2)),
        "la_preprocess": (ones(1, 1, 1, 1),) * 3,
        "radius": (ones(1, 2), ones(1, 2), 1.0),
    }


def _call_table() -> list[str]:
    rows = ["| Smallest call | From PyTorch | From NumPy |", "| --- | --- | --- |"]
    for name, tensors in _smallest_calls().items():
        arrays = tuple(t.numpy() if isinstance(t, torch.Tensor) else t for t in tensors)
        calls = (partial(getattr(bevops, name), *arguments) for arguments in (tensors, arrays))
        times = (min(timeit.repeat(call, number=CALLS, repeat=50)) / CALLS for call in calls)
        rows.append(f"| {name} | {' | '.join(f'{seconds * 1e6:.1f} µs' for seconds in times)} |")
    return rows


def _workloads(setting: Setting) -> dict[str, Callable[[int], Contest]]:
    """Each takes a multiple of its size. All have one batch element or scene."""
    sweep = setting.sweep(setting.sweep_names()[0])

    def sweeps(count: int) -> torch.Tensor:
        return torch.cat([sweep + 300 * index for index in range(count)])

    def warp(channels: int, side: int, backward: bool, n: int) -> Contest:
        shape = (1, channels, *[round(side * n**0.5)] * 2)
        return grid_sample.contest(setting, shape, shape[2:], backward=backward)

    return {
        "boxes_overlap_bev, 2000 x 2000 overlapping": lambda n: boxes.contest(
            boxes.scatter(setting, 2000 * n, 3), boxes.scatter(setting, 2000, 3)
        ),
        "radius, a sweep, r 0.4, nearest 32": lambda n: radius.contest(
            sweeps(n), 0.4, 32, keep="nearest"
        ),
        "grid_sample, [1,256,200,200]": partial(warp, 256, 200, False),
        "grid_sample, [1,3,1000,1000]": partial(warp, 3, 1000, False),
        "grid_sample_backward, [1,256,200,200]": partial(warp, 256, 200, True),
        "grid_sample_backward, [1,3,1000,1000]": partial(warp, 3, 1000, True),
        "geometric_kernel_attention, batch 1": lambda n: attention.contest(
            setting, attention.MAPTR._replace(batch=1, queries=20_000 * n)
        ),
        "the same with backward": lambda n: attention.contest(
            setting, attention.MAPTR._replace(batch=1, queries=20_000 * n), backward=True
        ),
        "la_preprocess, [1,4100,24,128]": lambda n: layout.contest(setting, (1, 4100 * n, 24, 128)),
        "for comparison, a plain copy of 24 MB": lambda n: Contest(
            partial(layout.copy_to_new_memory, torch.ones(6_000_000 * n)), {}
        ),
    }


def _growth_table(setting: Setting, threads: int) -> list[str]:
    rows = [
        f"| Workload | {threads} threads over 1 | At ten times the size: bytes | time "
        "| extra memory, of inputs and outputs |",
        "| --- | --- | --- | --- | --- |",
    ]
    for name, build in _workloads(setting).items():
        results = []
        for count, multiple in ((1, 1), (threads, 1), (threads, 10)):
            use_threads(count)
            alone = Contest(build(multiple).ours, {})
            results.append(
                measure(Case("", name, partial(lambda contest: contest, alone)), setting, 5)
            )
        single, usual, large = results
        rows.append(
            f"| {name} | {single.seconds / usual.seconds:.2f}x "
            f"| {large.bytes_moved / usual.bytes_moved:.1f}x "
            f"| {large.seconds / usual.seconds:.1f}x "
            f"| {large.extra_bytes / large.bytes_moved:.0%} |"
        )
    return rows


def tables(setting: Setting, threads: int) -> str:
    return "\n".join([*_call_table(), "", *_growth_table(setting, threads)])
