"""mmcv's RoIAlign, upright and rotated. The boxes are constants to autograd, as in mmcv."""

from collections.abc import Sequence
from importlib import import_module
from typing import Literal, cast

import torch
from torch import Tensor, nn
from torch.nn.functional import max_pool2d
from torch.nn.modules.utils import _pair

import bevops
from bevops.compat._boxes import box_rows
from bevops.compat._errors import own_errors
from bevops.compat._exporters import is_plain_onnx_export
from bevops.compat._originals import or_original
from bevops.compat._types import widened
from bevops.compat.mmcv.old_names import also_named
from bevops.torch import recording

__all__ = ["RoIAlign", "RoIAlignRotated", "roi_align", "roi_align_rotated"]

Pair = int | Sequence[int]
PoolMode = Literal["avg", "max"]

_OLD_NAMES = also_named(output_size="out_size", sampling_ratio="sample_num")
_SAMPLES_AT_ONCE = 1 << 24  # bounds the memory of a maximum


def _samples_per_bin(
    rois: Tensor, bins: Sequence[int], scale: float, ratio: int, aligned: bool
) -> Tensor:
    """`[K,2]`: how many rows and columns of samples each bin of a box has."""
    if ratio > 0:
        return torch.full((len(rois), 2), ratio, device=rois.device)
    corners = widened(rois[:, 1:]) * scale - 0.5 * aligned
    sizes = (corners[:, 2:] - corners[:, :2]).flip(1).clamp(min=0 if aligned else 1)
    return (sizes / sizes.new_tensor(bins)).ceil().nan_to_num(1, 1, 1).long()


def _greatest_samples(
    input: Tensor, rois: Tensor, bins: Sequence[int], scale: float, ratio: int, aligned: bool
) -> Tensor:
    """With a bin for each sample, the average gives the samples themselves."""
    if ratio > 0 and recording.is_under_way():  # The number of boxes is then unknown.
        size = bins[0] * ratio, bins[1] * ratio
        return max_pool2d(bevops.roi_align(input, rois, size, scale, 1, aligned), ratio)
    # This checks the arguments, and is the result if there are no boxes.
    pieces = [bevops.roi_align(input, rois[:0], bins, scale, ratio, aligned)]
    grids, kinds = _samples_per_bin(rois, bins, scale, ratio, aligned).unique(
        dim=0, return_inverse=True
    )
    for kind, (rows, columns) in enumerate(grids.tolist()):
        boxes, size = rois[kinds == kind], (bins[0] * rows, bins[1] * columns)
        per_box = input.shape[1] * size[0] * size[1]
        if not per_box:  # The average of no samples is 0.
            pieces.append(bevops.roi_align(input, boxes, bins, scale, ratio, aligned))
            continue
        for some in boxes.split(max(1, _SAMPLES_AT_ONCE // per_box)):
            samples = bevops.roi_align(input, some, size, scale, 1, aligned)
            pieces.append(max_pool2d(samples, (rows, columns)).type_as(input))
    return torch.cat(pieces).index_select(0, kinds.argsort(stable=True).argsort())


@or_original()
@own_errors(boxes="rois")
def roi_align(
    input: Tensor,
    rois: Tensor,
    output_size: Pair,
    spatial_scale: float = 1.0,
    sampling_ratio: int = 0,
    pool_mode: PoolMode = "avg",
    aligned: bool = True,
) -> Tensor:
    """`[K,C,*output_size]` for `rois [K,5]` of (image, x1, y1, x2, y2)."""
    if pool_mode not in ("avg", "max"):
        raise ValueError(f"roi_align: pool_mode must be avg or max, got {pool_mode!r}")
    rois = box_rows("roi_align", "rois", rois.detach(), 5)
    options = _pair(output_size), spatial_scale, sampling_ratio, bool(aligned)
    if pool_mode == "max":
        return _greatest_samples(input, rois, *options).contiguous()
    return bevops.roi_align(input, rois, *options).contiguous()


@or_original()
@own_errors(boxes="rois")
def roi_align_rotated(
    input: Tensor,
    rois: Tensor,
    output_size: Pair,
    spatial_scale: float,
    sampling_ratio: int = 0,
    aligned: bool = True,
    clockwise: bool = False,
) -> Tensor:
    """`[K,C,*output_size]` for `rois [K,6]` of (image, cx, cy, w, h, radians)."""
    rois = box_rows("roi_align_rotated", "rois", rois.detach(), 6)
    options = _pair(output_size), spatial_scale, sampling_ratio, bool(aligned)
    return bevops.roi_align_rotated(input, rois, *options, clockwise=bool(clockwise)).contiguous()


class _Align(nn.Module):
    def _configure(self, output_size: Pair, scale: float, ratio: int, aligned: bool) -> None:
        self.output_size, self.spatial_scale = _pair(output_size), float(scale)
        self.sampling_ratio, self.aligned = int(ratio), aligned

    def extra_repr(self) -> str:
        names = "output_size", "spatial_scale", "sampling_ratio", "aligned"
        return ", ".join(f"{name}={getattr(self, name)}" for name in names)


class RoIAlign(_Align):
    """`roi_align` as a layer. `use_torchvision` only forces the average."""

    @_OLD_NAMES
    def __init__(
        self,
        output_size: Pair,
        spatial_scale: float = 1.0,
        sampling_ratio: int = 0,
        pool_mode: PoolMode = "avg",
        aligned: bool = True,
        use_torchvision: bool = False,
    ) -> None:
        super().__init__()
        self._configure(output_size, spatial_scale, sampling_ratio, aligned)
        self.pool_mode, self.use_torchvision = pool_mode, use_torchvision

    @own_errors()
    def forward(self, input: Tensor, rois: Tensor) -> Tensor:
        sizes = self.output_size, self.spatial_scale, self.sampling_ratio
        if self.use_torchvision and is_plain_onnx_export():
            theirs = import_module("torchvision.ops").roi_align
            return cast(Tensor, theirs(input, rois, *sizes, self.aligned))
        mode = "avg" if self.use_torchvision else self.pool_mode
        return roi_align(input, rois, *sizes, mode, self.aligned)

    def extra_repr(self) -> str:
        return f"{super().extra_repr()}, pool_mode={self.pool_mode}"


class RoIAlignRotated(_Align):
    """`roi_align_rotated` as a layer."""

    @_OLD_NAMES
    def __init__(
        self,
        output_size: Pair,
        spatial_scale: float,
        sampling_ratio: int = 0,
        aligned: bool = True,
        clockwise: bool = False,
    ) -> None:
        super().__init__()
        self._configure(output_size, spatial_scale, sampling_ratio, aligned)
        self.clockwise = clockwise
        # Code for mmcv 1.4 reads these.
        self.out_size, self.sample_num = output_size, self.sampling_ratio

    @own_errors()
    def forward(self, input: Tensor, rois: Tensor) -> Tensor:
        sizes = self.output_size, self.spatial_scale, self.sampling_ratio
        return roi_align_rotated(input, rois, *sizes, self.aligned, self.clockwise)

    def extra_repr(self) -> str:
        return f"{super().extra_repr()}, clockwise={self.clockwise}"
