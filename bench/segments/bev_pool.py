import json
from collections.abc import Callable, Iterator
from functools import partial
from typing import Any, NamedTuple

import bevops
import numpy as np
import torch
from torch import Tensor
from torch.nn import functional

from bench.case import (
    Case,
    Contest,
    Peer,
    Setting,
    bound,
    feature_tolerance,
    log_uniform,
    pick,
    pick_feature_type,
)

OPERATOR = "bev_pool"
REACH = 51.2  # metres from the vehicle to the grid's edge


class Shape(NamedTuple):
    batch: int = 1
    depths: int = 59
    height: int = 16
    width: int = 44
    channels: int = 64
    side: int = 128
    layers: int = 1


def _cameras(setting: Setting) -> tuple[Tensor, Tensor]:
    """Intrinsics, and poses on the vehicle: nuScenes's, or else a ring like it."""
    if setting.data:
        images = json.loads((setting.data / "nuscenes/calib.json").read_text())["images"].values()
        return torch.tensor([i["cam2img"] for i in images]), torch.tensor(
            [i["cam2ego"] for i in images]
        )
    poses = [
        [[s, 0, c, c], [-c, 0, s, s], [0, -1, 0, 1.5], [0, 0, 0, 1]]
        for s, c in ((np.sin(turn), np.cos(turn)) for turn in np.arange(6) * np.pi / 3)
    ]
    intrinsics = torch.tensor([[1266.0, 0, 800], [0, 1266, 490], [0, 0, 1]])
    return intrinsics.expand(6, 3, 3), torch.tensor(poses).float()


def _ranks(setting: Setting, shape: Shape) -> tuple[Tensor, Tensor, Tensor]:
    """Of the frustum's points that fall in the grid, in the frustum's order."""
    intrinsics, poses = _cameras(setting)
    d, v, u = torch.meshgrid(
        torch.linspace(1, 59, shape.depths),
        torch.linspace(318, 899, shape.height),
        torch.linspace(0, 1599, shape.width),
        indexing="ij",
    )
    rays = poses[:, :3, :3] @ intrinsics.inverse() @ torch.stack([u * d, v * d, d]).flatten(1)
    x, y, z = (rays + poses[:, :3, 3:]).transpose(0, 1).flatten(1).repeat(1, shape.batch)
    shares = torch.stack([(z + 5) / 8, (y / REACH + 1) / 2, (x / REACH + 1) / 2])
    kept = ((shares >= 0) & (shares < 1)).all(0).nonzero()[:, 0]
    k, j, i = (shares[:, kept] * torch.tensor([[shape.layers], [shape.side], [shape.side]])).long()
    camera, pixels = kept // d.numel(), shape.height * shape.width
    cells = ((camera // len(poses) * shape.layers + k) * shape.side + j) * shape.side + i
    return kept, camera * pixels + kept % pixels, cells


def _index_add(weights: Tensor, rows: Tensor, ranks: Tensor, cells: Tensor, count: int) -> Tensor:
    products = rows.index_select(0, ranks) * weights[:, None]
    return rows.new_zeros(count, rows.shape[1]).index_add_(0, cells.long(), products)


def _offsets(cells: Tensor, count: int) -> Tensor:
    return torch._convert_indices_from_coo_to_csr(cells, count, out_int32=True)


def _embedding_bag(
    weights: Tensor, rows: Tensor, ranks: Tensor, cells: Tensor, count: int
) -> Tensor:
    return functional.embedding_bag(
        ranks,
        rows,
        _offsets(cells, count),
        mode="sum",
        per_sample_weights=weights,
        include_last_offset=True,
    )


def _sparse(weights: Tensor, rows: Tensor, ranks: Tensor, cells: Tensor, count: int) -> Tensor:
    matrix = torch.sparse_csr_tensor(
        _offsets(cells, count), ranks, weights, (count, len(rows)), check_invariants=False
    )
    return matrix @ rows


def _pytorch(
    method: Callable[..., Tensor],
    sorts: bool,
    depth: Tensor,
    features: Tensor,
    ranks_depth: Tensor,
    ranks_feat: Tensor,
    ranks_bev: Tensor,
    size: tuple[int, ...],
) -> Tensor:
    if sorts:
        ranks_bev, order = ranks_bev.sort()
        ranks_depth, ranks_feat = ranks_depth[order], ranks_feat[order]
    weights = depth.flatten().index_select(0, ranks_depth)
    sums = method(weights, features.flatten(0, 3), ranks_feat, ranks_bev, int(np.prod(size[:4])))
    return sums.view(size).movedim(4, 1).contiguous()


def contest(
    setting: Setting,
    shape: Shape,
    *,
    backward: bool = False,
    dtype: torch.dtype = torch.float32,
    in_order: bool = True,
) -> Contest:
    ranks = _ranks(setting, shape)
    ranks = bevops.sort_bev_ranks(*ranks) if in_order else ranks
    image = (shape.height, shape.width)
    size = (shape.batch, shape.layers, shape.side, shape.side, shape.channels)
    with setting.device:
        depth = torch.rand(
            shape.batch, 6, shape.depths, *image, dtype=dtype, requires_grad=backward
        )
        features = torch.randn(
            shape.batch, 6, *image, shape.channels, dtype=dtype, requires_grad=backward
        )
        grad = torch.randn(size, dtype=dtype).movedim(4, 1).contiguous()
    inputs = (depth, features, *(each.int().to(setting.device) for each in ranks), size)
    bind = partial(bound, grad if backward else None)

    def peer(method: Callable[..., Tensor]) -> Peer:
        return Peer(bind(_pytorch, (method, not in_order and method is not _index_add, *inputs)))

    methods = {"index_add": _index_add, "embedding_bag": _embedding_bag}
    if not backward and dtype.itemsize > 2:
        methods["sparse product"] = _sparse
    peers: dict[str, Callable[[], Peer]] = {
        name: partial(peer, each) for name, each in methods.items()
    }
    ours = bind(partial(bevops.bev_pool, sorted=in_order), inputs)
    return Contest(ours, peers, tolerance=feature_tolerance(dtype, backward))


def listed(setting: Setting) -> Iterator[Case]:
    build = partial(partial, contest, setting, Shape(setting.batch))
    target = 2 if setting.on_gpu else 3
    yield Case(OPERATOR, "BEVDet", build(), target)
    yield Case(OPERATOR, "BEVDet, unsorted ranks", build(in_order=False), target)
    yield Case(OPERATOR, "BEVDet, with backward", build(backward=True), target)


def drawn(rng: np.random.Generator, setting: Setting) -> Case:
    height = log_uniform(rng, 1, 32)
    shape = Shape(
        pick(rng, 1, 1, 2),
        log_uniform(rng, 2, 118),
        height,
        3 * height,
        pick(rng, 1, 3, 20, 32, 80, 130),
        log_uniform(rng, 8, 200),
        pick(rng, 1, 1, 8),
    )
    backward, in_order, dtype = (
        pick(rng, False, True),
        pick(rng, False, True),
        pick_feature_type(rng),
    )
    name = f"{shape}, {dtype}{', unsorted' * (not in_order)}{', with backward' * backward}"
    return Case(
        OPERATOR,
        name,
        partial(contest, setting, shape, backward=backward, dtype=dtype, in_order=in_order),
    )


def smallest() -> dict[str, tuple[Any, ...]]:
    return {OPERATOR: (*[torch.ones([1] * 5)] * 2, *[torch.tensor([0])] * 3, (1,) * 5)}


def growing(setting: Setting) -> dict[str, Callable[[int], Contest]]:
    return {f"{OPERATOR}, batch 1": lambda n: contest(setting, Shape(width=88 * n, layers=n))}
