from collections.abc import Callable, Iterator
from functools import partial
from typing import Any

import bevops
import numpy as np
import torch
from torch import Tensor

from bench.case import Case, Contest, Peer, Setting, bound, in_words, log_uniform, pick

PILLAR_SIDE = 0.32
Groups = Callable[[], tuple[Tensor, int]]  # each row's group, and the number of groups


def _pillars(setting: Setting, name: str) -> tuple[Tensor, int]:
    cells = (setting.sweep(name)[:, :2] / PILLAR_SIDE).floor().long()
    keys, index = (cells[:, 0] * 2**20 + cells[:, 1]).unique(return_inverse=True)
    scenes = [index + scene * len(keys) for scene in range(setting.batch)]
    return torch.cat(scenes), setting.batch * len(keys)


def _random(
    setting: Setting, rows: int, size: int, ordered: bool = False, crowded: bool = False
) -> tuple[Tensor, int]:
    index = torch.randint(size, (rows,), device=setting.device)
    if crowded:
        index[torch.rand(rows, device=setting.device) < 0.9] = size // 2
    return index.sort().values if ordered else index, size


def _scatter_reduce(values: Tensor, index: Tensor, reduce: str, size: int) -> Tensor:
    result, spread = values.new_zeros(size, values.shape[1]), index[:, None].expand_as(values)
    if reduce == "sum":
        return result.scatter_add_(0, spread, values)
    name = {"min": "amin", "max": "amax"}.get(reduce, reduce)
    return result.scatter_reduce_(0, spread, values, name, include_self=False)


def _index_add(values: Tensor, index: Tensor, reduce: str, size: int) -> Tensor:
    return values.new_zeros(size, values.shape[1]).index_add_(0, index, values)


def _torch_scatter(values: Tensor, index: Tensor, reduce: str, size: int) -> Any:
    from torch_scatter import scatter

    return scatter(values, index, 0, dim_size=size, reduce=reduce)


def _bevops(values: Tensor, index: Tensor, reduce: Any, size: int) -> Tensor:
    return bevops.scatter(values, index, reduce, size=size)


def _values(index: Tensor, channels: int, backward: bool = False) -> Tensor:
    return torch.randn(len(index), channels, device=index.device, requires_grad=backward)


def _scatter(groups: Groups, channels: int, reduce: str, backward: bool = False) -> Contest:
    index, size = groups()
    given = _values(index, channels, backward), index, reduce, size
    grad = torch.randn(size, channels, device=index.device) if backward else None

    def peer(function: Callable[..., Tensor]) -> Callable[[], Peer]:
        return lambda: Peer(bound(grad, function, given))

    peers = {"PyTorch": peer(_scatter_reduce), "torch_scatter": peer(_torch_scatter)}
    if reduce == "sum":
        peers["PyTorch index_add"] = peer(_index_add)
    return Contest(bound(grad, _bevops, given), peers)


def _max_with_indices(groups: Groups, channels: int) -> Contest:
    index, size = groups()
    values = _values(index, channels)

    def torch_scatter() -> Peer:
        from torch_scatter import scatter_max

        run = partial(scatter_max, values, index, 0, dim_size=size)
        return Peer(run, lambda found: (found[0], found[1].where(found[1] < len(index), -1)))

    ours = partial(bevops.scatter, values, index, "max", size=size, return_indices=True)
    return Contest(ours, {"torch_scatter": torch_scatter})


def _segment(groups: Groups, channels: int, reduce: str, backward: bool = False) -> Contest:
    index, size = groups()
    ptr = torch.searchsorted(index.sort().values, torch.arange(size + 1, device=index.device))
    given = _values(index, channels, backward), ptr, reduce
    grad = torch.randn(size, channels, device=index.device) if backward else None

    def pytorch(values: Tensor, ptr: Tensor, reduce: str) -> Tensor:
        result = torch.segment_reduce(values, reduce, offsets=ptr)
        return result if reduce == "sum" else result.nan_to_num(0, 0, 0)  # of empty groups

    def torch_scatter() -> Peer:
        from torch_scatter import segment_csr

        return Peer(bound(grad, lambda *a: segment_csr(*a[:2], reduce=reduce), given))

    peers = {"PyTorch": lambda: Peer(bound(grad, pytorch, given)), "torch_scatter": torch_scatter}
    return Contest(bound(grad, bevops.segment, given), peers)


def _plain_softmax(values: Tensor, index: Tensor, size: int) -> Tensor:
    """What PyTorch Geometric does."""
    peaks = _scatter_reduce(values.detach(), index, "max", size)
    powers = (values - peaks.index_select(0, index)).exp()
    return powers / _scatter_reduce(powers, index, "sum", size).index_select(0, index)


def _softmax(groups: Groups, channels: int, backward: bool = False) -> Contest:
    index, size = groups()
    given = _values(index, channels, backward), index
    timed = partial(bound, _values(index, channels) if backward else None, inputs=given)

    def torch_scatter() -> Peer:
        from torch_scatter import scatter_softmax

        return Peer(timed(partial(scatter_softmax, dim=0, dim_size=size)))

    def geometric() -> Peer:
        from torch_geometric.utils import softmax

        return Peer(timed(partial(softmax, num_nodes=size)))

    peers = {
        "PyTorch": lambda: Peer(timed(partial(_plain_softmax, size=size))),
        "PyTorch Geometric": geometric,
        "torch_scatter": torch_scatter,
    }
    return Contest(timed(partial(bevops.scatter_softmax, size=size)), peers)


def listed(setting: Setting) -> Iterator[Case]:
    sweep, tenfold = setting.sweep_names()[0], 2 if setting.on_gpu else 10
    pillars, name = partial(_pillars, setting, sweep), f"{sweep} pillars"
    for reduce in ("sum", "max"):
        yield Case("scatter", f"{name}, {reduce} of 64", partial(_scatter, pillars, 64, reduce), 2)
    build = partial(_max_with_indices, pillars, 64)
    yield Case("scatter", f"{name}, max of 64 with indices", build, tenfold)
    build = partial(_scatter, pillars, 64, "max", True)
    yield Case("scatter", f"{name}, max of 64, with backward", build, 2)
    build = partial(_scatter, partial(_random, setting, 120_000, 10_000, crowded=True), 64, "sum")
    yield Case("scatter", "one crowded group, sum of 64", build)
    yield Case("segment", f"{name}, mean of 64", partial(_segment, pillars, 64, "mean"), 2)
    for ordered, backward in ((False, False), (True, False), (False, True)):
        edges = partial(
            _random, setting, 1_000_000 * setting.batch, 50_000 * setting.batch, ordered
        )
        name = f"1M edges of 8 heads{', sorted' * ordered}{', with backward' * backward}"
        build = partial(_softmax, edges, 8, backward)
        yield Case("scatter_softmax", name, build, 2 if backward else tenfold)


def drawn(rng: np.random.Generator, setting: Setting) -> Case:
    channels, size = log_uniform(rng, 1, 512), log_uniform(rng, 1, 1e6)
    channels = min(channels, 30_000_000 // size)
    rows, backward = log_uniform(rng, 100, min(2e6, 2e7 / channels)), pick(rng, False, False, True)
    spread = {"ordered": pick(rng, False, True), "crowded": pick(rng, False, False, False, True)}
    groups = partial(_random, setting, rows, size, **spread)
    name = f"[{rows},{channels}] into {size}; {in_words(spread | {'backward': backward})}".strip(
        "; "
    )
    operator = pick(rng, "scatter", "scatter", "scatter", "segment", "scatter_softmax")
    if operator == "scatter_softmax":
        return Case(operator, name, partial(_softmax, groups, channels, backward))
    reduce = pick(rng, "sum", "sum", "mean", "min", "max")
    build = _scatter if operator == "scatter" else _segment
    return Case(operator, f"{reduce} of {name}", partial(build, groups, channels, reduce, backward))


def smallest() -> dict[str, tuple[Any, ...]]:
    rows = torch.ones(1, 1), torch.zeros(1, dtype=torch.int64)
    return {"scatter": rows, "segment": (rows[0], torch.arange(2)), "scatter_softmax": rows}


def growing(setting: Setting) -> dict[str, Callable[[int], Contest]]:
    def groups(n: int, crowded: bool = False) -> Groups:
        return partial(_random, setting, 100_000 * n, 10_000 * n, crowded=crowded)

    return {
        "scatter, max of [100000,64]": lambda n: _scatter(groups(n), 64, "max"),
        "scatter, one crowded group": lambda n: _scatter(groups(n, True), 64, "sum"),
        "scatter_softmax, [100000,8]": lambda n: _softmax(groups(n), 8),
    }
