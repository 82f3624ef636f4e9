"""bevops against itself: the smallest calls, one thread against many, and tenfold sizes."""

import timeit
from functools import partial

import bevops
import torch

from bench.case import Case, Contest, Setting
from bench.measure import measure, use_threads
from bench.workloads import MODULES

CALLS = 2000


def _call_table() -> list[str]:
    rows = ["| Smallest call | From PyTorch | From NumPy |", "| --- | --- | --- |"]
    for name, tensors in (entry for family in MODULES for entry in family.smallest().items()):
        arrays = tuple(t.numpy() if isinstance(t, torch.Tensor) else t for t in tensors)
        calls = (partial(getattr(bevops, name), *arguments) for arguments in (tensors, arrays))
        times = (min(timeit.repeat(call, number=CALLS, repeat=50)) / CALLS for call in calls)
        rows.append(f"| {name} | {' | '.join(f'{seconds * 1e6:.1f} µs' for seconds in times)} |")
    return rows


def _growth_table(setting: Setting, threads: int) -> list[str]:
    rows = [
        f"| Workload | {threads} threads over 1 | At ten times the size: bytes | time "
        "| extra memory, of inputs and outputs |",
        "| --- | --- | --- | --- | --- |",
    ]
    for name, build in (entry for family in MODULES for entry in family.growing(setting).items()):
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
