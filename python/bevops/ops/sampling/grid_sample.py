"""Reading images at fractional positions."""

from collections.abc import Sequence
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
    *,
    out: Array | None = None,
) -> Array:
    """Reads images or volumes at fractional positions, as `torch.nn.functional.grid_sample` does.

    The result is twice differentiable in the images and the grid.

    Args:
        input: Images `[N,C,H,W]` or volumes `[N,C,D,H,W]`, contiguous or channels-last for the best
            speed.
        grid: The positions, where each axis spans -1 to 1: `[N,Ho,Wo,2]` as (x, y), or
            `[N,Do,Ho,Wo,3]` as (x, y, z).
        mode: The interpolation: "bilinear", "nearest" or, for images, "bicubic".
        padding_mode: What lies beyond the image: "zeros", its "border" pixels, or its "reflection".
        align_corners: Whether -1 and 1 are the corner pixels' centres rather than their outer
            edges.
        out: An array to fill in place of a new one.

    Returns:
        `[N,C,Ho,Wo]` or `[N,C,Do,Ho,Wo]`, with `input`'s type and memory format.

    Example:
        >>> image = np.float32([[[[0, 10], [20, 30]]]])
        >>> centre = np.zeros((1, 1, 1, 2), np.float32)
        >>> bevops.grid_sample(image, centre).item()
        15.0
    """
    result: Array = call("grid_sample", input, grid, mode, padding_mode, align_corners, out=out)
    return result


def grid_sample_backward(
    grad: Array,
    input: Array,
    grid: Array,
    mode: Mode = "bilinear",
    padding_mode: PaddingMode = "zeros",
    align_corners: bool = False,
    *,
    out: Sequence[Array] | None = None,
) -> tuple[Array, Array]:
    """The gradients of `grid_sample`, for use without autograd.

    Args:
        grad: The gradient of the result.
        input, grid: The images or volumes, and the positions.
        mode, padding_mode, align_corners: The options of the forward call.
        out: Two arrays to fill in place of new ones.

    Returns:
        `(grad_input, grad_grid)`, with the shapes and types of `input` and `grid`.

    Example:
        >>> image = np.float32([[[[0, 10], [20, 30]]]])
        >>> centre = np.zeros((1, 1, 1, 2), np.float32)
        >>> grad = np.ones((1, 1, 1, 1), np.float32)
        >>> grad_image, grad_grid = bevops.grid_sample_backward(grad, image, centre)
        >>> grad_image.ravel().tolist(), grad_grid.ravel().tolist()
        ([0.25, 0.25, 0.25, 0.25], [10.0, 20.0])
    """
    result: tuple[Array, Array] = call(
        "grid_sample_backward", grad, input, grid, mode, padding_mode, align_corners, out=out
    )
    return result
