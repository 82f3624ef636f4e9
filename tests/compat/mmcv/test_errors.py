"""Errors name the function and the arguments that the user wrote."""

import math

import pytest
import torch
from bevops.compat import mmcv as ops

from tests.compat.mmcv.common import (
    GRID,
)

CLOUD, INDICES = torch.zeros(2, 4, 3), torch.zeros(2, 4, 3, dtype=torch.int32)
COUNTS, IMAGE, UPRIGHT = torch.tensor([1, 1]), torch.ones(1, 2, 3, 3), torch.ones(2, 4)
BOXES, SCORES, SAMPLES = (
    torch.ones(2, 5),
    torch.ones(2),
    (torch.ones(1, 1, 1, 1, 1, 2), torch.ones(1, 1, 1, 1, 1)),
)


@pytest.mark.parametrize(
    ("name", "arguments", "complaint"),
    [
        ("box_iou_rotated", (torch.ones(1, 5), torch.ones(1, 5), "overlap"), "mode"),
        ("diff_iou_rotated_2d", (torch.ones(2, 3, 5), torch.ones(3, 2, 5)), "one shape"),
        ("knn", (2, CLOUD, CLOUD[:1]), r"\[2, 4, 3\] and \[1, 4, 3\]"),
        ("three_nn", (CLOUD[0], CLOUD[0]), "shapes"),
        ("ball_query", (2, 1, 4, CLOUD, CLOUD), "min_radius"),
        ("furthest_point_sample", (CLOUD[0], 2), r"\[B,N,3\]"),
        ("gather_points", (CLOUD, INDICES[:1, 0]), "same B"),
        ("grouping_operation", (CLOUD[0], INDICES[0], COUNTS, COUNTS), r"\[2,S\]"),
        ("three_interpolate", (CLOUD, INDICES, CLOUD[:, :1]), "weight"),
        (
            "box_iou_rotated",
            (BOXES, BOXES[:, :4]),
            r"bboxes2 must have shape \[N,5\+\], got \[2, 4",
        ),
        ("box_iou_rotated", (BOXES, BOXES[:1], "iou", True), "bboxes2 .* like bboxes1"),
        ("boxes_iou3d", (BOXES, BOXES), r"boxes_a must have shape \[N,7\]"),
        ("diff_iou_rotated_3d", (BOXES[None], BOXES[None]), r"box3d1 and box3d2 .*\[B,N,7\]"),
        ("nms_rotated", (BOXES[:, :4], SCORES, 0.5), r"dets must have shape \[N,5\+\]"),
        ("nms_rotated", (BOXES, SCORES[:1], 0.5), "scores"),
        ("nms_rotated", (BOXES, SCORES, 0.5, SCORES[:1]), "labels"),
        ("nms_rotated", (BOXES, SCORES, math.nan), "iou_threshold"),
        ("nms_rotated", (BOXES.int(), SCORES, 0.5), "dets must be"),
        ("nms_rotated", (BOXES, [1, 1], 0.5), "scores must be a tensor, got list"),
        ("nms3d_normal", (torch.ones(2, 7), SCORES[:1], 0.5), "scores"),
        ("points_in_boxes_cpu", (CLOUD, BOXES[None]), "boxes"),
        ("points_in_boxes_part", (CLOUD, torch.ones(1, 1, 7)), "boxes"),
        ("knn", (2, CLOUD, CLOUD[..., :2]), "xyz and center_xyz"),
        ("knn", (2, CLOUD.numpy()), "xyz must be a tensor, got ndarray"),
        ("three_nn", (CLOUD, CLOUD.int()), "source must be"),
        ("ball_query", (0, 1, 4, CLOUD[0], CLOUD[0], COUNTS, 2 * COUNTS), " xyz_batch_cnt"),
        ("furthest_point_sample", (CLOUD, -1), "num_points"),
        ("gather_points", (CLOUD, INDICES[:, 0] + 3), "indices must be from 0 to 2, got 3"),
        ("voxelization", (CLOUD[0], GRID[0], [0, 1]), "coors_range must be 6 numbers"),
        ("voxelization", (CLOUD[0], [0, 1, 1], GRID[1]), "voxel_size must be positive"),
        ("voxelization", (CLOUD[0], *GRID, 3, 2.5), "max_voxels must be an integer"),
        ("Voxelization", (GRID[0], [0, 1], 3), "point_cloud_range"),
        ("dynamic_scatter", (CLOUD[0], INDICES[0, :1]), "coors must have shape .* in feats"),
        ("dynamic_scatter", (CLOUD[0], INDICES[0], "min"), "reduce_type"),
        ("bbox_overlaps", (BOXES, BOXES), r"bboxes1 must have shape \[N,4\]"),
        ("bbox_overlaps", (UPRIGHT, UPRIGHT, "iou", False, 2), "offset must be 0 or 1"),
        ("nms", (BOXES, SCORES, 0.5), r"boxes must have shape \[N,4\]"),
        ("nms", (UPRIGHT, [1, 1], 0.5), "scores must be a tensor or a NumPy array"),
        ("nms_bev", (BOXES, SCORES, math.nan), "thresh"),
        ("batched_nms", (UPRIGHT, SCORES, COUNTS[:1], {"iou_threshold": 0.5}), "idxs"),
        ("batched_nms", (UPRIGHT, SCORES, COUNTS, {"type": "other"}), "nms_cfg's type"),
        ("batched_nms", (UPRIGHT, SCORES, COUNTS, {"iou": 0.5}), "must have iou_threshold"),
        ("sigmoid_focal_loss", (BOXES, SCORES), "target int32 or int64"),
        ("sigmoid_focal_loss", (BOXES, COUNTS, 2, 0.25, SCORES), r"weight must have shape \[5\]"),
        ("softmax_focal_loss", (BOXES, COUNTS[:1]), r"\[N,C\] and \[N\]"),
        ("softmax_focal_loss", (BOXES, COUNTS, 2, 0.25, None, "max"), "reduction"),
        ("chamfer_distance", (CLOUD, CLOUD[:1]), "xyz2 and xyz1"),
        ("furthest_point_sample_with_dist", (CLOUD, 2), r"points_dist .* \[B,N,N\]"),
        ("assign_score_withk", (IMAGE, IMAGE, IMAGE, INDICES), "shapes"),
        ("deform_conv2d", (IMAGE, IMAGE, IMAGE, 1, 0, 1, 2), "input must have 4 channels"),
        ("deform_conv2d", (IMAGE, IMAGE, IMAGE), "offset must have 18 channels"),
        ("modulated_deform_conv2d", (IMAGE, IMAGE, CLOUD, IMAGE[..., :1, :1]), "mask"),
        ("DeformConv2d", (3, 4, 1, 1, 0, 1, 2), "groups must divide"),
        ("roi_align", (IMAGE, UPRIGHT, 2), r"rois must have shape \[N,5\]"),
        ("roi_align", (IMAGE, BOXES, 2), "rois"),
        ("roi_align", (IMAGE, BOXES, 2, 1, 0, "max"), "rois"),
        ("roi_align", (IMAGE, BOXES, 2, 1, 0, "sum"), "pool_mode"),
        ("roi_align_rotated", (IMAGE, BOXES, 2, 1), r"rois must have shape \[N,6\]"),
        ("RoIAwarePool3d", (2, 8, "sum"), "mode"),
        ("RoIPointPool3d", (0,), "num_sampled_points"),
        ("multi_scale_deformable_attn_pytorch", (CLOUD[None], [[9, 9]], *SAMPLES), "shape"),
    ],
)
def test_bad_input_is_named(name, arguments, complaint):
    with pytest.raises((ValueError, TypeError), match=f"^{name}: .*{complaint}") as caught:
        getattr(ops, name)(*arguments)
    assert "format" not in str(caught.value)


def test_a_layer_names_itself_and_its_own_arguments():
    with pytest.raises(ValueError, match=r"^Voxelization: max_num_points must be at least"):
        ops.Voxelization(*GRID, -2)(CLOUD[0])
    with pytest.raises(ValueError, match=r"^DynamicScatter: coors .* as in points"):
        ops.DynamicScatter(*GRID, True)(CLOUD[0], INDICES[0, :1])
