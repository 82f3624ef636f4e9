"""Which module is served from where."""

import sys
from collections.abc import Callable
from pathlib import Path
from typing import NamedTuple


class Extension(NamedTuple):
    ending: str  # of the import name, since a repository may sit inside any package
    client: str  # a file of this package
    applies: Callable[[Path], bool] = lambda folder: True  # given the importing package's folder

    @property
    def name(self) -> str:
        return self.ending.rpartition(".")[2]


def _has_x_first(folder: Path) -> bool:
    """BEVFusion and MapTR changed the order of a voxel's coordinates, and kept every name."""
    source = folder / "src/voxelization_cpu.cpp"
    if source.is_file():
        return b"coor[j] = c;" in source.read_bytes()
    return (folder.parent / "bev_pool").is_dir()


def _has_old_headings(folder: Path) -> bool:
    """mmdetection3d 1.0.0rc0 turned its boxes, and added this package."""
    return not (folder.parent / "roipoint_pool3d").is_dir()


def _is_spconv_1(folder: Path) -> bool:
    """Later releases have a package of this name that only looks for spconv 2."""
    return (folder / "spconv/structure.py").is_file()


def _lacks(file: str, client: str) -> Callable[[Path], bool]:
    return lambda folder: client in sys.modules and not (folder / file).exists()


# The first row that fits serves the import.
EXTENSIONS = [
    Extension("ops.bev_pool.bev_pool_ext", "bevfusion"),
    Extension("ops.voxel.voxel_layer", "bevfusion", _has_x_first),
    Extension("ops.feature_decorator.feature_decorator_ext", "bevfusion"),
    Extension("ops.bev_pool_v2.bev_pool_v2_ext", "bevdet"),
    Extension("MultiScaleDeformableAttention", "deformable_detr"),
    Extension("ops.ingroup_inds.ingroup_inds_cuda", "dsvt"),
    Extension("ops.ioubev_nms.ioubev_nms_cuda", "dsvt"),
    Extension("GeometricKernelAttention", "maptr"),
    Extension("ops.ball_query.ball_query_ext", "mmdetection3d"),
    Extension("ops.furthest_point_sample.furthest_point_sample_ext", "mmdetection3d"),
    Extension("ops.gather_points.gather_points_ext", "mmdetection3d"),
    Extension("ops.group_points.group_points_ext", "mmdetection3d"),
    Extension("ops.interpolate.interpolate_ext", "mmdetection3d"),
    Extension("ops.iou3d.iou3d_cuda", "mmdetection3d", _has_old_headings),
    Extension("ops.knn.knn_ext", "mmdetection3d"),
    Extension("ops.paconv.assign_score_withk_ext", "mmdetection3d"),
    Extension("ops.roiaware_pool3d.roiaware_pool3d_ext", "mmdetection3d", _has_old_headings),
    Extension("ops.voxel.voxel_layer", "mmdetection3d"),
    Extension("mmdet3d.ops.spconv", "mmdetection3d", _is_spconv_1),
    Extension("numba.errors", "mmdetection3d", _lacks("errors.py", "mmdet3d")),
    Extension("pcdet.version", "openpcdet", _lacks("version.py", "pcdet")),
    Extension("ops.iou3d_nms.iou3d_nms_cuda", "openpcdet"),
    Extension("pointnet2.pointnet2_batch.pointnet2_batch_cuda", "openpcdet"),
    Extension("pointnet2.pointnet2_stack.pointnet2_stack_cuda", "openpcdet"),
    Extension("ops.roiaware_pool3d.roiaware_pool3d_cuda", "openpcdet"),
    Extension("ops.roipoint_pool3d.roipoint_pool3d_cuda", "openpcdet"),
    Extension("ops.deformable_aggregation_ext", "sparse4d"),
]
