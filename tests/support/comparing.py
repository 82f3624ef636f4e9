"""Compares a function with another that is given float64 CPU copies, in values and gradients."""

import torch
from hypothesis import strategies as st

from tests.support.arrays import as_tuple, assert_close, scrambled


def channels_last(tensor):
    """Of an image or a volume. Any other tensor is copied as it is."""
    formats = {4: torch.channels_last, 5: torch.channels_last_3d}
    return tensor.clone(memory_format=formats.get(tensor.ndim, torch.preserve_format))


image_layouts = st.sampled_from([torch.clone, channels_last, scrambled])
# float64 shows the smallest faults, so it has half of the draws.
mostly_float64 = st.sampled_from(
    [*[torch.float64] * 3, torch.float32, torch.float16, torch.bfloat16]
)


def results_with_gradients(function, inputs, differentiable, grad=None):
    """The results, and then the gradients of the first. `grad` is by default all ones."""
    inputs = [
        t.detach().requires_grad_() if i in differentiable else t for i, t in enumerate(inputs)
    ]
    results = as_tuple(function(*inputs))
    grad = torch.ones_like(results[0]) if grad is None else grad(results[0])
    return *results, *torch.autograd.grad(results[0], [inputs[i] for i in differentiable], grad)


def assert_agree(function, oracle, inputs, differentiable, device, layout=torch.clone):
    def grad(result):
        # Exact in every type, and the same for both sides.
        seeded = torch.Generator().manual_seed(0)
        return (torch.randint(-16, 17, result.shape, generator=seeded) / 8).to(result)

    laid_out = [t if t is None else layout(t.to(device)) for t in inputs]
    wide = [t.double() if t is not None and t.is_floating_point() else t for t in inputs]
    actual = results_with_gradients(function, laid_out, differentiable, lambda t: layout(grad(t)))
    expected = results_with_gradients(oracle, wide, differentiable, grad)
    for found, wanted in zip(actual, expected, strict=True):
        assert_close(found, wanted)
