"""One entry for each operator. Every shared test runs on every entry."""

from collections.abc import Callable
from dataclasses import dataclass, field
from functools import partial

import bevops
import oracles
import torch


@dataclass
class OperatorCase:
    name: str
    # From a size n, on the CPU. Floating-point inputs are float32.
    make: Callable[[int], list[torch.Tensor]]
    oracle: Callable
    options: dict = field(default_factory=dict)
    features: tuple[int, ...] = ()  # the inputs that may be half
    differentiable: tuple[int, ...] = ()
    twice_differentiable: bool = False
    takes_float64: bool = True
    fixed_size: bool = True

    def __call__(self, *inputs):
        return getattr(bevops, self.name)(*inputs, **self.options)

    def expected(self, *inputs):
        widen = torch.Tensor.double if self.takes_float64 else torch.Tensor.clone
        return self.oracle(
            *(widen(t.cpu()) if t.is_floating_point() else t.cpu() for t in inputs), **self.options
        )

    def inputs(self, device, n=5, dtype=torch.float32, requires_grad=False):
        tensors = []
        for i, tensor in enumerate(self.make(n)):
            if i in self.features or (dtype == torch.float64 and tensor.is_floating_point()):
                tensor = tensor.to(dtype)
            tensors.append(
                tensor.to(device).requires_grad_(requires_grad and i in self.differentiable)
            )
        return tensors


def _attention_inputs(n):
    locations = 5 * torch.rand(2, n, 3, 2, 4, 2) - 1
    levels = [torch.tensor([[3, 4], [2, 1]]), torch.tensor([0, 12])]
    return [torch.randn(2, 14, 3, 5), *levels, locations, torch.randn(locations.shape[:-1])]


def _point_inputs(n):
    return [torch.randint(0, 40, (count, 2)) / 16 for count in (n + 30, n)]


def _padded_oracle(x, y, r, max_num_neighbors):
    edges = oracles.radius(x, y, r, max_num_neighbors=max_num_neighbors)
    counts = torch.bincount(edges[0], minlength=len(y))
    used = torch.arange(max_num_neighbors) < counts[:, None]
    return torch.full(used.shape, -1).masked_scatter(used, edges[1]), counts


def _sampling_case(name, arrange, **options):
    def make(n):
        return [arrange(torch.randn(2, 3, 4, 6)), 2.4 * torch.rand(2, n, 3, 2) - 1.2]

    oracle = partial(oracles.grid_sample, align_corners=False)
    return OperatorCase(
        name, make, oracle, options, features=(0,), differentiable=(0, 1), twice_differentiable=True
    )


CASES = {
    "grid_sample": _sampling_case("grid_sample", torch.clone),
    "grid_sample channels-last": _sampling_case(
        "grid_sample",
        partial(torch.clone, memory_format=torch.channels_last),
        mode="bicubic",
        padding_mode="border",
    ),
    "geometric_kernel_attention": OperatorCase(
        "geometric_kernel_attention",
        _attention_inputs,
        oracles.geometric_kernel_attention,
        features=(0, 4),
        differentiable=(0, 4),
        twice_differentiable=True,
    ),
    "la_preprocess": OperatorCase(
        "la_preprocess",
        lambda n: [
            torch.randn(2, length, heads, 6) for length, heads in ((n, 4), (2 * n, 3), (2 * n, 3))
        ],
        oracles.la_preprocess,
        {"align_len": 4},
        features=(0, 1, 2),
        differentiable=(0, 1, 2),
        takes_float64=False,
    ),
    "boxes_overlap_bev": OperatorCase(
        "boxes_overlap_bev",
        lambda n: [3 * torch.rand(count, 5) for count in (n, 70)],
        oracles.boxes_overlap_bev,
        {"mode": "iou"},
    ),
    "radius": OperatorCase("radius", _point_inputs, oracles.radius, {"r": 0.5}, fixed_size=False),
    "radius_padded": OperatorCase(
        "radius_padded", _point_inputs, _padded_oracle, {"r": 0.5, "max_num_neighbors": 3}
    ),
}
