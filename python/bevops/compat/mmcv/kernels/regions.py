"""The kernels that pool boxes of an image, or of a point cloud."""

from torch import Tensor
from torch.utils.weak import WeakIdKeyDictionary

import bevops
from bevops.compat.extensions.calls import fill, fill_each
from bevops.compat.extensions.regions import Regions
from bevops.compat.mmcv import boxes
from bevops.compat.mmcv.image_regions import roi_align, roi_align_rotated
from bevops.compat.mmcv.kernels.calling import gradients, kernel
from bevops.compat.mmcv.old_names import also_named
from bevops.compat.mmcv.point_regions import RoIPointPool3d

__all__ = [
    "points_in_boxes_all_forward",
    "points_in_boxes_cpu_forward",
    "points_in_boxes_part_forward",
    "roi_align_backward",
    "roi_align_forward",
    "roi_align_rotated_backward",
    "roi_align_rotated_forward",
    "roiaware_pool3d_backward",
    "roiaware_pool3d_forward",
    "roipoint_pool3d_forward",
]

_POOLING = Regions("bottom").pooling()
# A maximum's backward kernel is given no input, only the `argmax_y` of its forward kernel.
_INPUT_OF = WeakIdKeyDictionary()


@kernel
def roi_align_forward(
    input: Tensor, rois: Tensor, output: Tensor, argmax_y: Tensor, argmax_x: Tensor,
    aligned_height: int, aligned_width: int, spatial_scale: float, sampling_ratio: int,
    pool_mode: int, aligned: bool,
) -> None:  # fmt: skip
    sizes = (aligned_height, aligned_width), spatial_scale, sampling_ratio
    fill(output, roi_align(input, rois, *sizes, "avg" if pool_mode else "max", aligned))
    if not pool_mode:
        _INPUT_OF[argmax_y] = input.clone()


@kernel
def roi_align_backward(
    grad_output: Tensor, rois: Tensor, argmax_y: Tensor, argmax_x: Tensor, grad_input: Tensor,
    aligned_height: int, aligned_width: int, spatial_scale: float, sampling_ratio: int,
    pool_mode: int, aligned: bool,
) -> None:  # fmt: skip
    sizes = (aligned_height, aligned_width), spatial_scale, sampling_ratio
    if pool_mode:
        found = bevops.roi_align_backward(grad_output, grad_input, rois, *sizes, bool(aligned))
    elif argmax_y in _INPUT_OF:
        (found,) = gradients(
            lambda input: roi_align(input, rois, *sizes, "max", aligned),
            grad_output,
            _INPUT_OF[argmax_y],
        )
    else:
        raise ValueError("backward: argmax_y must be the very tensor that forward was given")
    grad_input.add_(found)


@also_named(sampling_ratio="sample_num")
@kernel
def roi_align_rotated_forward(
    input: Tensor, rois: Tensor, output: Tensor, pooled_height: int, pooled_width: int,
    spatial_scale: float, sampling_ratio: int, aligned: bool, clockwise: bool,
) -> None:  # fmt: skip
    options = (pooled_height, pooled_width), spatial_scale, sampling_ratio, aligned, clockwise
    fill(output, roi_align_rotated(input, rois, *options))


@also_named(sampling_ratio="sample_num")
@kernel
def roi_align_rotated_backward(
    grad_output: Tensor, rois: Tensor, grad_input: Tensor, /, pooled_height: int, pooled_width: int,
    spatial_scale: float, sampling_ratio: int, aligned: bool, clockwise: bool,
) -> None:  # fmt: skip
    """The tensors have no keywords, because mmcv's are in the wrong order."""
    options = (pooled_height, pooled_width), spatial_scale, sampling_ratio, bool(aligned)
    grad_input.add_(
        bevops.roi_align_rotated_backward(
            grad_output, grad_input, rois, *options, clockwise=bool(clockwise)
        )
    )


@kernel
def points_in_boxes_part_forward(
    boxes_tensor: Tensor, pts_tensor: Tensor, box_idx_of_points_tensor: Tensor
) -> None:
    fill(box_idx_of_points_tensor, boxes.points_in_boxes_part(pts_tensor, boxes_tensor))


@kernel
def points_in_boxes_all_forward(
    boxes_tensor: Tensor, pts_tensor: Tensor, box_idx_of_points_tensor: Tensor
) -> None:
    fill(box_idx_of_points_tensor, boxes.points_in_boxes_all(pts_tensor, boxes_tensor))


@kernel
def points_in_boxes_cpu_forward(
    boxes_tensor: Tensor, pts_tensor: Tensor, pts_indices_tensor: Tensor
) -> None:
    fill(pts_indices_tensor, boxes.points_in_boxes_all(pts_tensor, boxes_tensor).mT)


@kernel
def roiaware_pool3d_forward(
    rois: Tensor, pts: Tensor, pts_feature: Tensor, argmax: Tensor, pts_idx_of_voxels: Tensor,
    pooled_features: Tensor, pool_method: int,
) -> None:  # fmt: skip
    rooms = argmax, pts_idx_of_voxels, pooled_features
    _POOLING["forward"](rois, pts, pts_feature, *rooms, pool_method)


@kernel
def roiaware_pool3d_backward(
    pts_idx_of_voxels: Tensor, argmax: Tensor, grad_out: Tensor, grad_in: Tensor, pool_method: int
) -> None:
    _POOLING["backward"](pts_idx_of_voxels, argmax, grad_out, grad_in, pool_method)


@kernel
def roipoint_pool3d_forward(
    xyz: Tensor, boxes3d: Tensor, pts_feature: Tensor,
    pooled_features: Tensor, pooled_empty_flag: Tensor,
) -> None:  # fmt: skip
    pool = RoIPointPool3d(pooled_features.shape[2])
    fill_each((pooled_features, pooled_empty_flag), pool(xyz, pts_feature, boxes3d))
