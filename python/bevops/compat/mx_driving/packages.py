"""The modules that `import mx_driving` finds after `install()`."""

from functools import cache
from typing import Any

from bevops.compat._modules import refusals, require_not_imported, stand_in_package
from bevops.compat.mx_driving import names, patcher

# Each of these has every name, which spares a list of where each release kept which.
_GROUPS = "common detection fused modules ops perception perception.fused point preprocess spconv"
_MODULES = "roi_point_pool_3d sparse_conv sparse_modules sparse_structure voxelization"
_OPS = (
    "assign_score_withk bev_pool bev_pool_v2 bev_pool_v3 box_iou boxes_overlap_bev "
    "cal_anchors_heading deform_conv2d diff_iou_rotated furthest_point_sampling "
    "furthest_point_sampling_with_dist fused_bias_leaky_relu geometric_kernel_attention "
    "graph_softmax grid_sampler2d_v2 grid_sampler3d_v1 group_points hypot knn "
    "modulated_deform_conv2d multi_scale_deformable_attn nms3d nms3d_normal npu_add_relu "
    "npu_batch_matmul npu_deformable_aggregation npu_dynamic_scatter npu_fake_tensor_quant "
    "npu_index_select npu_max_pool2d npu_points_in_box npu_points_in_box_all npu_unique radius "
    "roi_align_rotated roiaware_pool3d roipoint_pool3d rotated_iou rotated_overlaps scatter_add "
    "scatter_max scatter_mean sigmoid_focal_loss three_interpolate three_nn unique_voxel "
    "voxel_pooling_train voxelization"
)


def _serve_operators(name: str) -> None:
    members = vars(stand_in_package(name, {}))

    def find(member: str) -> Any:
        if member not in names.PUBLIC:
            return refusals(name)(member)
        return members.setdefault(member, names.load(member))

    members.update(__all__=names.PUBLIC, __getattr__=find)


@cache
def install() -> None:
    """Makes `import mx_driving` give these names. Call it before the model's imports."""
    require_not_imported("bevops.compat.mx_driving", "mx_driving")
    _serve_operators("mx_driving")
    for prefix, listed in (("", _GROUPS), ("modules.", _MODULES), ("ops.", _OPS)):
        for child in listed.split():
            _serve_operators(f"mx_driving.{prefix}{child}")
    for child in ("patcher", "patcher.patcher", "patcher.patch"):
        stand_in_package(f"mx_driving.{child}", patcher.MEMBERS)
    stand_in_package("mx_driving._C", {})
