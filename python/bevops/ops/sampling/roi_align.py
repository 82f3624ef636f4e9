"""Small images of fixed size, cut from boxes."""

from collections.abc import Sequence
from typing import Any

import numpy as np

from bevops._arrays import Array, is_tensor
from bevops._call import call
from bevops._dlpack import are_of_one_kind, library_of
from bevops.ops._lists import PerAxis, listed

__all__ = ["roi_align", "roi_align_backward", "roi_align_rotated", "roi_align_rotated_backward"]


def _with_image(boxes: Any, image: int) -> Any:
    # Half types cannot count many images.
    if is_tensor(boxes):
        import torch

        number = boxes.new_full((boxes.shape[0], 1), image, dtype=torch.float32)
        return torch.cat([number, boxes], 1)
    if isinstance(boxes, np.ndarray):
        return np.column_stack([np.full(len(boxes), image, np.float32), boxes])
    library = library_of(boxes)
    number = library.full_like(boxes[:, :1], image, dtype=library.float32)
    return library.concat([number, boxes], axis=1)


def _check_list(name: str, boxes: Sequence[Any]) -> None:
    columns = 5 if "rotated" in name else 4
    expected = f"{name}: boxes must be an array, or a list of one [L,{columns}] for each image"
    if not boxes:
        raise ValueError(f"{expected}, got an empty list")
    for image, each in enumerate(boxes):
        if not are_of_one_kind(boxes[0], each):
            raise TypeError(f"{expected}, got {type(each).__name__} for image {image}")
        if each.ndim != 2 or each.shape[1] != columns:
            raise ValueError(f"{expected}, got {list(each.shape)} for image {image}")


def _as_rows(name: str, boxes: Any) -> Any:
    if not isinstance(boxes, (list, tuple)):
        return boxes
    _check_list(name, boxes)
    rows = [_with_image(each, image) for image, each in enumerate(boxes)]
    if is_tensor(rows[0]):
        import torch

        return torch.cat(rows)
    if isinstance(rows[0], np.ndarray):
        return np.concatenate(rows)
    return library_of(rows[0]).concat(rows)


def roi_align(
    input: Array,
    boxes: "Array | Sequence[Array]",
    output_size: PerAxis,
    spatial_scale: float = 1.0,
    sampling_ratio: int = -1,
    aligned: bool = False,
    *,
    out: Array | None = None,
) -> Array:
    """Cuts each box into bins and averages samples in each, as `torchvision.ops.roi_align`.

    The result is differentiable in the images. The boxes have no gradient, so detach them.

    Args:
        input: `[N,C,H,W]`, contiguous or channels-last.
        boxes: `[K,5]` as (image, x1, y1, x2, y2), or a list of one `[L,4]` for each image.
        output_size: The number of bins: one number, or the height and the width.
        spatial_scale: What takes the boxes' coordinates to pixels.
        sampling_ratio: The samples along each side of a bin, up to 1024. If it is not positive,
            there is one for each pixel, rounded up.
        aligned: Whether pixels' centres are at halves. If not, they are at whole numbers, and no
            box is smaller than a pixel.
        out: An array to fill in place of a new one.

    Returns:
        `[K,C,height,width]`, with `input`'s type and memory format.

    Example:
        >>> image = np.float32([[[[0, 10], [20, 30]]]])
        >>> bevops.roi_align(image, np.float32([[0, 0, 0, 2, 2]]), (1, 2), aligned=True).tolist()
        [[[[10.0, 20.0]]]]
    """
    options = listed(output_size, 2), spatial_scale, sampling_ratio, aligned
    result: Array = call("roi_align", input, _as_rows("roi_align", boxes), *options, out=out)
    return result


def roi_align_rotated(
    input: Array,
    boxes: "Array | Sequence[Array]",
    output_size: PerAxis,
    spatial_scale: float = 1.0,
    sampling_ratio: int = -1,
    aligned: bool = False,
    *,
    clockwise: bool = True,
    out: Array | None = None,
) -> Array:
    """`roi_align` for rotated boxes.

    Args:
        input: `[N,C,H,W]`, contiguous or channels-last.
        boxes: `[K,6]` as (image, cx, cy, w, h, radians), or a list of one `[L,5]` for each image.
        output_size, spatial_scale, sampling_ratio, aligned: As in `roi_align`.
        clockwise: Whether a positive angle turns x towards y. False negates the angle.
        out: An array to fill in place of a new one.

    Returns:
        `[K,C,height,width]`, with `input`'s type and memory format.

    Example:
        >>> image = np.float64([[[[0, 10], [20, 30]]]])
        >>> turned = np.float64([[0, 1, 1, 2, 2, np.pi / 2]])
        >>> bevops.roi_align_rotated(image, turned, (1, 2), aligned=True).round(6).tolist()
        [[[[5.0, 25.0]]]]
    """
    options = listed(output_size, 2), spatial_scale, sampling_ratio, aligned, clockwise
    result: Array = call(
        "roi_align_rotated", input, _as_rows("roi_align_rotated", boxes), *options, out=out
    )
    return result


def roi_align_backward(
    grad: Array,
    input: Array,
    boxes: "Array | Sequence[Array]",
    output_size: PerAxis,
    spatial_scale: float = 1.0,
    sampling_ratio: int = -1,
    aligned: bool = False,
    *,
    out: Array | None = None,
) -> Array:
    """The gradient of `roi_align`, for use without autograd.

    Args:
        grad: `[K,C,height,width]`: the gradient of the result.
        input: The images, of which only the shape, type and memory format count.
        boxes, output_size, spatial_scale, sampling_ratio, aligned: As in the forward call.
        out: An array to fill in place of a new one.

    Returns:
        The gradient of `input`.

    Example:
        >>> image, box = np.zeros((1, 1, 2, 2)), np.float64([[0, 0, 0, 1, 1]])
        >>> bevops.roi_align_backward(np.ones((1, 1, 1, 1)), image, box, 1).tolist()
        [[[[0.25, 0.25], [0.25, 0.25]]]]
    """
    name = "roi_align_backward"
    options = listed(output_size, 2), spatial_scale, sampling_ratio, aligned
    result: Array = call(name, grad, input, _as_rows(name, boxes), *options, out=out)
    return result


def roi_align_rotated_backward(
    grad: Array,
    input: Array,
    boxes: "Array | Sequence[Array]",
    output_size: PerAxis,
    spatial_scale: float = 1.0,
    sampling_ratio: int = -1,
    aligned: bool = False,
    *,
    clockwise: bool = True,
    out: Array | None = None,
) -> Array:
    """The gradient of `roi_align_rotated`, for use without autograd.

    Args:
        grad: `[K,C,height,width]`: the gradient of the result.
        input: The images, of which only the shape, type and memory format count.
        boxes, output_size, spatial_scale, sampling_ratio, aligned, clockwise: As in the forward
            call.
        out: An array to fill in place of a new one.

    Returns:
        The gradient of `input`.

    Example:
        >>> image, box = np.zeros((1, 1, 2, 2)), np.float64([[0, 0.5, 0.5, 1, 1, 0.3]])
        >>> bevops.roi_align_rotated_backward(np.ones((1, 1, 1, 1)), image, box, 1).tolist()
        [[[[0.25, 0.25], [0.25, 0.25]]]]
    """
    name = "roi_align_rotated_backward"
    options = listed(output_size, 2), spatial_scale, sampling_ratio, aligned, clockwise
    result: Array = call(name, grad, input, _as_rows(name, boxes), *options, out=out)
    return result
