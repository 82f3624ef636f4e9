"""What a benchmark is made of."""

from collections.abc import Callable
from dataclasses import dataclass, field
from functools import partial
from pathlib import Path
from typing import Any

import numpy as np
import torch
from bevops.sweeps import read_sweep, simulate_sweep

SWEEP_FILES = {
    "KITTI": "kitti/000001.bin",
    "nuScenes": "nuscenes/lidar_top.bin",
    "Argoverse": "av2/7fab_sweep0.npy",
}


@dataclass(frozen=True)
class Setting:
    device: torch.device
    data: Path | None

    @property
    def on_gpu(self) -> bool:
        return self.device.type == "cuda"

    @property
    def batch(self) -> int:
        """How many times the listed batch a GPU is given, as in training."""
        return 4 if self.on_gpu else 1

    def sweep_names(self) -> list[str]:
        return list(SWEEP_FILES) if self.data else ["simulated"]

    def sweep(self, name: str) -> torch.Tensor:
        sweep = read_sweep(self.data / SWEEP_FILES[name]) if self.data else simulate_sweep()
        return torch.from_numpy(np.ascontiguousarray(sweep[:, :3])).to(self.device)


@dataclass(frozen=True)
class Peer:
    run: Callable[[], Any]
    # Turns its result into the form of Contest.answer's. This is not timed.
    answer: Callable[[Any], Any] = lambda result: result


@dataclass(frozen=True)
class Contest:
    ours: partial[Any]
    # Each is set up only when its turn comes, and is left out if that or its first call fails.
    peers: dict[str, Callable[[], Peer]]
    answer: Callable[[Any], Any] = lambda result: result
    tolerance: float = 1e-3  # as a share of the largest value


@dataclass(frozen=True)
class Case:
    operator: str
    name: str
    build: Callable[[], Contest]
    target: float = 1.0  # over the fastest peer that has no target of its own
    peer_targets: dict[str, float] = field(default_factory=dict)


def log_uniform(rng: np.random.Generator, low: float, high: float) -> int:
    return round(float(np.exp(rng.uniform(np.log(low), np.log(high)))))


def pick(rng: np.random.Generator, *choices: Any) -> Any:
    return choices[rng.integers(len(choices))]


def compiled(function: Callable[..., Any]) -> Callable[..., Any]:
    # Or PyTorch would reach its limit of shapes for a function, and run it uncompiled.
    torch.compiler.reset()
    return torch.compile(function, dynamic=False)


def eager_and_compiled(
    name: str, function: Callable[..., Any], *arguments: Any
) -> dict[str, Callable[[], Peer]]:
    return {
        name: lambda: Peer(partial(function, *arguments)),
        f"{name} compiled": lambda: Peer(partial(compiled(function), *arguments)),
    }


def _with_backward(
    forward: Callable[..., torch.Tensor], grad: torch.Tensor, *inputs: Any
) -> tuple[torch.Tensor, ...]:
    output = forward(*inputs)
    leaves = [each for each in inputs if getattr(each, "requires_grad", False)]
    return output, *torch.autograd.grad(output, leaves, grad)


def bound(
    grad: torch.Tensor | None, forward: Callable[..., Any], inputs: tuple[Any, ...]
) -> partial[Any]:
    """A call of `forward`. Given the result's gradient, it also runs the backward pass."""
    return (
        partial(forward, *inputs)
        if grad is None
        else partial(_with_backward, forward, grad, *inputs)
    )


def feature_tolerance(dtype: torch.dtype, backward: bool) -> float:
    """PyTorch sums half gradients in half."""
    return 1e-3 if dtype.itemsize > 2 else 0.3 if backward else 2e-2


def pick_feature_type(rng: np.random.Generator) -> Any:
    return pick(rng, *[torch.float32] * 3, torch.float64, torch.float16, torch.bfloat16)


def in_words(options: dict[str, Any]) -> str:
    """A drawn case's options, for its name."""
    return ", ".join(
        key if value is True else f"{key} {value}" if isinstance(value, int) else str(value)
        for key, value in options.items()
        if value is not False
    )
