"""Convolution whose taps are moved by offsets."""

from collections.abc import Sequence
from typing import Any

from bevops._arrays import Array
from bevops._call import call
from bevops.ops._lists import PerAxis, listed

__all__ = ["deform_conv2d", "deform_conv2d_backward"]


def deform_conv2d(
    input: Array,
    offset: Any,
    weight: Any,
    bias: Any = None,
    stride: PerAxis = 1,
    padding: PerAxis = 0,
    dilation: PerAxis = 1,
    mask: Any = None,
    *,
    out: Array | None = None,
) -> Array:
    """Deformable convolution, as `torchvision.ops.deform_conv2d`.

    The result is differentiable in all five arrays. The number of groups, and the number G of
    offset groups, follow from the shapes.

    Args:
        input: `[N,C,H,W]`, contiguous or channels-last.
        offset: `[N,G*Kh*Kw*2,Ho,Wo]`: how far each tap moves, as (dy, dx) in pixels.
        weight: `[Cout,C/groups,Kh,Kw]`.
        bias: `[Cout]`, or None.
        stride: One number, or one for y and one for x, as are the next two.
        padding: As in a plain convolution. Taps outside the image read zeros.
        dilation: The distance between taps.
        mask: `[N,G*Kh*Kw,Ho,Wo]`: a factor for each tap, or None.
        out: An array to fill in place of a new one.

    Returns:
        `[N,Cout,Ho,Wo]`, with `input`'s type and memory format.

    Example:
        >>> image = np.float32([[[[0, 10, 20]]]])
        >>> half_right = np.float32([[[[0, 0, 0]], [[0.5, 0.5, 0.5]]]])
        >>> bevops.deform_conv2d(image, half_right, np.ones((1, 1, 1, 1), np.float32)).tolist()
        [[[[5.0, 15.0, 10.0]]]]
    """
    steps = listed(stride, 2), listed(padding, 2), listed(dilation, 2)
    result: Array = call("deform_conv2d", input, offset, weight, bias, mask, *steps, out=out)
    return result


def deform_conv2d_backward(
    grad: Array,
    input: Array,
    offset: Any,
    weight: Any,
    bias: Any = None,
    stride: PerAxis = 1,
    padding: PerAxis = 0,
    dilation: PerAxis = 1,
    mask: Any = None,
    *,
    input_grad: bool = True,
    offset_grad: bool = True,
    weight_grad: bool = True,
    out: Sequence[Array | None] | None = None,
) -> tuple[Array | None, ...]:
    """The gradients of `deform_conv2d`, for use without autograd.

    Args:
        grad: `[N,Cout,Ho,Wo]`: the gradient of the result.
        input, offset, weight, bias, stride, padding, dilation, mask: As in the forward call.
        input_grad, offset_grad, weight_grad: Whether that gradient is wanted.
        out: Five arrays to fill in place of new ones, with None for each gradient that is None.

    Returns:
        The gradients of `input`, `offset`, `weight`, `bias` and `mask`. Each is None if it is not
        wanted, or if its array is None.

    Example:
        >>> image, offset = np.float32([[[[0, 10, 20]]]]), np.zeros((1, 2, 1, 3), np.float32)
        >>> weight = np.ones((1, 1, 1, 1), np.float32)
        >>> found = bevops.deform_conv2d_backward(np.ones_like(image), image, offset, weight)
        >>> found[1][0, 1].tolist(), found[2].item()
        ([[10.0, 10.0, -20.0]], 30.0)
    """
    steps = listed(stride, 2), listed(padding, 2), listed(dilation, 2)
    wanted = input_grad, offset_grad, weight_grad, bias is not None, mask is not None
    found = call(
        "deform_conv2d_backward", grad, input, offset, weight, bias, mask, *steps, *wanted, out=out
    )
    return tuple(each if wanted[i] else None for i, each in enumerate(found))
