"""Sparse convolution: whole networks through spconv's layers, single layers and tables."""

from collections.abc import Callable, Iterator
from dataclasses import dataclass, replace
from functools import partial
from typing import Any

import bevops
import numpy as np
import torch
from bevops.compat import spconv as adapter
from torch import Tensor

from bench.case import Case, Contest, Peer, Setting, log_uniform, pick
from bench.sweeps import accumulated
from bench.voxels._sparse_networks import centerpoint, in_site_order, mink_unet, second
from bench.voxels.voxelize import CENTERPOINT, SECOND, Grid

SEGMENTATION = Grid((0.1, 0.1, 0.1), (-51.2, -51.2, -4, 51.2, 51.2, 2.3), 1, 2**31)


@dataclass(frozen=True)
class Scene:
    setting: Setting
    name: str
    sweeps: int
    grid: Grid

    @property
    def shape(self) -> list[int]:
        """Detectors add a layer of cells on top."""
        bounds, size = self.grid.bounds, self.grid.size
        return [round((bounds[3 + i] - bounds[i]) / size[i]) + (i == 2) for i in (2, 1, 0)]

    def coords(self) -> Tensor:
        """In the order of the points, as a voxel generator gives them."""
        points, grid = accumulated(self.setting, self.sweeps, self.name), self.grid
        cells = bevops.voxelize(points, grid.size, grid.bounds, 1, grid.max_voxels)[1]
        return torch.nn.functional.pad(cells, (1, 0))


def _spconv(device: torch.device) -> Any:
    import spconv.pytorch

    if device.type == "cpu":
        # Its backward pass asks for a CUDA stream even on the CPU.
        spconv.pytorch.ops.get_current_stream = lambda: 0
    return spconv.pytorch


def _on_one_thread(run: Callable[[], Any]) -> Any:
    threads = torch.get_num_threads()
    torch.set_num_threads(1)
    try:
        return run()
    finally:
        torch.set_num_threads(threads)


def _peers(
    device: torch.device, prepare: Callable[[Any], Callable[[], Any]], answer: Callable[[Any], Any]
) -> dict[str, Callable[[], Peer]]:
    """On several CPU threads spconv gets some rows wrong, and is not always faster."""

    def peer(is_alone: bool) -> Peer:
        run = prepare(_spconv(device))
        alone = partial(_on_one_thread, run)
        return Peer(alone if is_alone else run, lambda _: answer(alone()))

    on_cpu = {"spconv on 1 thread": partial(peer, True)} if device.type == "cpu" else {}
    return {"spconv": partial(peer, False), **on_cpu}


def _network(
    scene: Scene, build: Callable[[Any, int], Any], channels: int, trains: bool
) -> Contest:
    coords = scene.coords()
    features = torch.randn(len(coords), channels, device=coords.device)
    state = build(adapter, channels).state_dict()

    def prepare(layers: Any) -> partial[Any]:
        model = build(layers, channels).to(coords.device).train(trains)
        model.load_state_dict(state)

        def step(features: Tensor, coords: Tensor, weights: list[Tensor]) -> Any:
            with torch.set_grad_enabled(trains):
                output = model(layers.SparseConvTensor(features, coords, scene.shape, 1))
            grads = torch.autograd.grad(output.features.square().sum(), weights) if trains else ()
            return output.features, output, grads

        return partial(step, features, coords, list(model.parameters()))

    def answer(result: Any) -> Any:
        _, output, grads = result
        # Pooled, because one ReLU that rounding flips can move a small layer's whole gradient.
        pooled = [torch.cat([grad.flatten() for grad in grads])] if grads else []
        return *in_site_order(output), *pooled

    return Contest(prepare(adapter), _peers(coords.device, prepare, answer), answer)


def _layer(scene: Scene, before: int, after: int, kernel: int = 3) -> Contest:
    coords = scene.coords()
    features = torch.randn(len(coords), before, device=coords.device)
    weight = torch.randn(after, *[kernel] * 3, before, device=coords.device)
    neighbors = bevops.sparse_neighbors(coords, scene.shape, kernel)[2]

    def prepare(layers: Any) -> Callable[[], Any]:
        layer = layers.SubMConv3d(before, after, kernel, bias=False, indice_key="ready")
        layer.to(coords.device).eval().requires_grad_(False).weight.copy_(weight)
        first = layer(layers.SparseConvTensor(features, coords, scene.shape, 1))
        return partial(layer, first.replace_feature(features))

    peers = _peers(coords.device, prepare, lambda output: output.features)
    return Contest(partial(bevops.sparse_conv, features, weight, neighbors), peers)


def _table_of_pairs(result: tuple[Tensor, ...]) -> Tensor:
    """spconv counts the pairs of the taps before the centre. The rest mirror them."""
    sites, pairs, counts = result
    table = sites.new_full((len(sites), 27), -1)
    table[:, 13] = torch.arange(len(sites), device=sites.device)
    for tap, count in enumerate(counts[:13].tolist()):
        sources, targets = pairs[:, tap, :count]
        table[targets, tap], table[sources, 26 - tap] = sources, targets
    return table


def _table(scene: Scene) -> Contest:
    coords, ones = scene.coords(), [1] * 3

    def prepare(layers: Any) -> Callable[[], Any]:
        kernel = [3] * 3, ones, ones, ones, [0] * 3
        sites = coords, 1, scene.shape
        return partial(layers.ops.get_indice_pairs, *sites, layers.ConvAlgo.Native, *kernel, True)

    peers = _peers(coords.device, prepare, _table_of_pairs)
    ours = partial(bevops.sparse_neighbors, coords, scene.shape, 3)
    return Contest(ours, peers, lambda result: result[2], tolerance=0)


def _padded_table(scene: Scene) -> Contest:
    """On the rows that `voxelize_padded` would give."""
    contest = _table(scene)
    coords, *options = contest.ours.args
    spare = scene.grid.max_voxels - len(coords)
    padded = torch.nn.functional.pad(coords, (0, 0, 0, spare), value=-1)
    ours = partial(bevops.sparse_neighbors_padded, padded, *options)
    return replace(contest, ours=ours, answer=lambda result: result[2][: result[3]])


def listed(setting: Setting) -> Iterator[Case]:
    names = setting.sweep_names()
    one = Scene(setting, names[0], 1, SECOND)
    ten = Scene(setting, "nuScenes" if "nuScenes" in names else names[0], 10, CENTERPOINT)
    around = Scene(setting, ten.name, 1, SEGMENTATION)
    for name, target, scene, build, channels, trains in (
        (f"SECOND's encoder, {one.name}", 5, one, second, 4, False),
        (f"SECOND's encoder, {one.name}, with backward", 4, one, second, 4, True),
        (f"CenterPoint's encoder, ten {ten.name} sweeps", 5, ten, centerpoint, 5, False),
        (f"MinkUNet, {around.name}", 5, around, mink_unet, 4, False),
    ):
        yield Case("sparse_conv", name, partial(_network, scene, build, channels, trains), target)
    for channels in (16, 32, 64, 128):
        name = f"one layer of {channels} channels, {one.name}, table ready"
        yield Case("sparse_conv", name, partial(_layer, one, channels, channels))
    yield Case("sparse_neighbors", f"3 x 3 x 3, {one.name}", partial(_table, one), 10)
    yield Case("sparse_neighbors_padded", f"3 x 3 x 3, {one.name}", partial(_padded_table, one), 10)


def drawn(rng: np.random.Generator, setting: Setting) -> Case:
    side, most = pick(rng, 0.1, 0.2, 0.5), log_uniform(rng, 1e2, 1e5)
    grid = Grid((side, side, 0.2), (-50, -50, -5, 50, 50, 3), 1, most)
    scene = Scene(setting, pick(rng, *setting.sweep_names()), pick(rng, 1, 4), grid)
    name = f"at most {most} voxels of {side} m, {scene.sweeps} {scene.name} sweeps"
    if rng.random() < 0.3:
        return Case("sparse_neighbors", name, partial(_table, scene))
    before, after = (pick(rng, 1, 3, 5, 16, 48, 64, 130) for _ in range(2))
    kernel = pick(rng, 3, 3, 5)
    name += f", {before} to {after} channels, kernel {kernel}"
    return Case("sparse_conv", name, partial(_layer, scene, before, after, kernel))


def smallest() -> dict[str, tuple[Any, ...]]:
    features, neighbors = torch.ones(1, 1), torch.zeros(1, 1, dtype=torch.int64)
    one_site = torch.zeros(1, 2, dtype=torch.int32), (1,), 1
    return {
        "sparse_neighbors": one_site,
        "sparse_neighbors_padded": one_site,
        "sparse_conv": (features, torch.ones(1, 1, 1), neighbors),
        "sparse_pool": (features, neighbors),
    }


def growing(setting: Setting) -> dict[str, Callable[[int], Contest]]:
    def scene(count: int) -> Scene:
        unlimited = Grid(CENTERPOINT.size, CENTERPOINT.bounds, 1, 2**31)
        return Scene(setting, setting.sweep_names()[0], count, unlimited)

    return {
        "sparse_neighbors, a sweep, 3 x 3 x 3": lambda n: _table(scene(n)),
        "sparse_conv, a sweep, 32 channels": lambda n: _layer(scene(n), 32, 32),
    }
