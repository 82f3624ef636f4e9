"""Which file defines each of mx_driving's names."""

from importlib import import_module
from typing import Any

_FILES = {
    "arrays": "bev_pool bev_pool_v2 bev_pool_v3 boxes_iou_bev boxes_overlap_bev "
    "deformable_aggregation geometric_kernel_attention grid_sampler2d_v2 "
    "multi_scale_deformable_attn radius",
    "boxes": "box_iou_rotated diff_iou_rotated_2d nms3d nms3d_normal npu_rotated_iou "
    "npu_rotated_overlaps points_in_box points_in_boxes_all roiaware_pool3d roipoint_pool3d "
    "RoIPointPool3d",
    "elementwise": "cal_anchors_heading hypot npu_add_relu npu_batch_matmul npu_fake_tensor_quant "
    "npu_fake_tensor_quant_inplace npu_fake_tensor_quant_with_axis npu_fused_bias_leaky_relu "
    "npu_index_select sigmoid_focal_loss",
    "images": "deform_conv2d DeformConv2dFunction grid_sampler3d_v1 modulated_deform_conv2d "
    "ModulatedDeformConv2dFunction MultiScaleDeformableAttnFunction npu_max_pool2d "
    "roi_align_rotated",
    "patcher": "default_patcher_builder patch_mmcv_version",
    "points": "assign_score_withk furthest_point_sample_with_dist furthest_point_sampling "
    "group_points knn three_interpolate three_nn",
    "segments": "graph_softmax npu_unique scatter_add scatter_max scatter_mean unique_voxel",
    "sparse": "SparseConv3d SparseConvolution SparseConvTensor SparseInverseConv3d SparseModule "
    "SparseSequential SubMConv3d is_sparse_conv is_spconv_module scatter_nd",
    "voxels": "dynamic_scatter npu_voxel_pooling_train voxelization Voxelization",
}
_FILE_OF = {name: file for file, listed in _FILES.items() for name in listed.split()}
_OLDER_NAMES = {
    "npu_boxes_overlap_bev": "boxes_overlap_bev",
    "npu_deformable_aggregation": "deformable_aggregation",
    "npu_dynamic_scatter": "dynamic_scatter",
    "npu_furthest_point_sampling": "furthest_point_sampling",
    "npu_group_points": "group_points",
    "npu_multi_scale_deformable_attn_function": "multi_scale_deformable_attn",
    "npu_nms3d": "nms3d",
    "npu_nms3d_normal": "nms3d_normal",
    "npu_points_in_box": "points_in_box",
    "npu_points_in_box_all": "points_in_boxes_all",
}

PUBLIC = sorted([*_FILE_OF, *_OLDER_NAMES])


def load(name: str) -> Any:
    name = _OLDER_NAMES.get(name, name)
    return getattr(import_module(f"{__package__}.{_FILE_OF[name]}"), name)
