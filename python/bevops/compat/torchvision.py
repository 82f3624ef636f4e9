"""The operators as `torchvision.ops` names them.

docs/guide/libraries.md lists the differences.
"""

from functools import cache
from importlib import import_module
from typing import Any

import torch
from torch import Tensor

import bevops
from bevops.compat._boxes import box_rows
from bevops.compat._errors import own_errors
from bevops.compat._modules import claimed, rebind
from bevops.compat._originals import keep_originals, or_original
from bevops.compat._suppression import suppress
from bevops.compat._upright import upright_boxes
from bevops.ops._lists import PerAxis

__all__ = ["batched_nms", "deform_conv2d", "nms", "roi_align"]


def _needs_torchvision(value: Any) -> bool:
    if isinstance(value, Tensor):
        return value.is_quantized or value.device.type not in ("cpu", "cuda", "meta")
    return isinstance(value, torch.fx.Proxy)


@or_original(_needs_torchvision)
@own_errors()
def deform_conv2d(
    input: Tensor,
    offset: Tensor,
    weight: Tensor,
    bias: Tensor | None = None,
    stride: PerAxis = (1, 1),
    padding: PerAxis = (0, 0),
    dilation: PerAxis = (1, 1),
    mask: Tensor | None = None,
) -> Tensor:
    """`bevops.deform_conv2d`, with a contiguous result."""
    options = stride, padding, dilation, mask
    return bevops.deform_conv2d(input, offset, weight, bias, *options).contiguous()


@or_original(_needs_torchvision)
@own_errors()
def roi_align(
    input: Tensor,
    boxes: Tensor | list[Tensor],
    output_size: PerAxis,
    spatial_scale: float = 1.0,
    sampling_ratio: int = -1,
    aligned: bool = False,
) -> Tensor:
    """`bevops.roi_align`, with a contiguous result. The boxes are constants to autograd."""
    constant = (
        [each.detach() for each in boxes] if isinstance(boxes, list | tuple) else boxes.detach()
    )
    options = output_size, spatial_scale, sampling_ratio, bool(aligned)
    return bevops.roi_align(input, constant, *options).contiguous()


@or_original(_needs_torchvision)
@own_errors()
def nms(boxes: Tensor, scores: Tensor, iou_threshold: float) -> Tensor:
    """The indices of the kept `boxes [N,4]`, best score first."""
    boxes = upright_boxes(box_rows("nms", "boxes", boxes, 4))
    return suppress(boxes, scores, iou_threshold, format="xyxy")


@or_original(_needs_torchvision)
@own_errors(labels="idxs")
def batched_nms(boxes: Tensor, scores: Tensor, idxs: Tensor, iou_threshold: float) -> Tensor:
    """`nms` in which only boxes with the same entry of `idxs` suppress each other."""
    boxes = upright_boxes(box_rows("batched_nms", "boxes", boxes, 4))
    return suppress(boxes, scores, iou_threshold, idxs, format="xyxy")


@cache
def install() -> None:
    """Runs these names of `torchvision.ops`, and torchvision's layers and models, on bevops.

    Other libraries import torchvision early, so that is no error. A function that the program
    itself has already imported by name stays torchvision's.
    """
    claimed.add("torchvision")
    import_module("torchvision.ops")
    adapters = {name: globals()[name] for name in __all__}
    keep_originals("torchvision.ops", adapters)
    rebind("torchvision", adapters)
