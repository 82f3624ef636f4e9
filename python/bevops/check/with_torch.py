"""Runs a sample on tensors, forward and backward."""

from collections.abc import Callable, Sequence
from typing import Any

import torch
from torch import Tensor, get_num_threads, set_num_threads

from bevops._arrays import dtype_name
from bevops.check.results import Result, as_tuple
from bevops.check.sample import Sample

__all__ = [
    "get_num_threads",
    "read",
    "results_and_gradients",
    "run",
    "set_num_threads",
    "tensors_of",
]


def tensors_of(sample: Sample, device: Any) -> list[Tensor]:
    tensors = sample.inputs(
        lambda array, dtype: torch.tensor(array).to(getattr(torch, dtype)).to(device)
    )
    return [t.requires_grad_(i in sample.case.differentiable) for i, t in enumerate(tensors)]


def results_and_gradients(
    function: Callable[..., Any], inputs: Sequence[Tensor]
) -> tuple[Tensor, ...]:
    outputs = as_tuple(function(*inputs))
    leaves = [t for t in inputs if t.requires_grad]
    if not leaves:
        return outputs
    graded = [t for t in outputs if t.is_floating_point()]
    # Of both signs, so that a sum of thousands stays within float16.
    grads = [
        (torch.arange(t.numel(), device=t.device).view(t.shape).remainder(11) - 4).to(t.dtype) / 4
        for t in graded
    ]
    return (*outputs, *torch.autograd.grad(graded, leaves, grads))


def read(sample: Sample, inputs: Sequence[Tensor], found: Sequence[Tensor]) -> list[Result]:
    """Brings what `results_and_gradients` found to the host."""
    input_names = sample.case.input_names(len(inputs))
    gradients = [f"gradient of {input_names[i]}" for i in sample.case.differentiable]
    names = [*(f"result {i}" for i in range(len(found) - len(gradients))), *gradients]
    on_host = [t.detach().cpu() for t in found]
    return [
        Result(name, dtype_name(t.dtype), (t.float() if t.dtype == torch.bfloat16 else t).numpy())
        for name, t in zip(names, on_host, strict=True)
    ]


def run(sample: Sample, device: str = "cpu") -> list[Result]:
    inputs = tensors_of(sample, device)
    return read(sample, inputs, results_and_gradients(sample.case, inputs))
