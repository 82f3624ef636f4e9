"""Reading images at fractional positions."""

from typing import Literal, TypeAlias

from bevops._arrays import Array
from bevops._call import call

__all__ = ["grid_sample", "grid_sample_backward"]

Mode: TypeAlias = Literal["bilinear", "nearest", "bicubic"]
PaddingMode: TypeAlias = Literal["zeros", "border", "reflection"]


def grid_sample(
    input: Array,
    grid: Array,
    mode: Mode = "bilinear",
    padding_mode: PaddingMode = "zeros",
    align_corners: bool = False,
) -> Array:
    """Samples `input [N,C,H,W]` at `grid [N,Ho,Wo,2]`, whose points are (x, y) in [-1, 1].

    The mathematics is that of `torch.nn.functional.grid_sample`. The result `[N,C,Ho,Wo]` has the
    input's type and memory format, and is twice differentiable.
    """
    result: Array = call("grid_sample", input, grid, mode, padding_mode, align_corners)
    return result


def grid_sample_backward(
    grad: Array,
    input: Array,
    grid: Array,
    mode: Mode = "bilinear",
    padding_mode: PaddingMode = "zeros",
    align_corners: bool = False,
) -> tuple[Array, Array]:
    """Returns the gradients of `input` and `grid`, given the gradient of `grid_sample`'s result."""
    result: tuple[Array, Array] = call(
        "grid_sample_backward", grad, input, grid, mode, padding_mode, align_corners
    )
    return result
