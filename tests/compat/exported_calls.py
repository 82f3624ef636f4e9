"""Calls of the adapters that must survive an export, in groups that share their inputs.

A group's `draw` makes those inputs from a size. Every axis that follows the size stays dynamic.
"""

from collections.abc import Callable
from typing import NamedTuple

import torch
from bevops.compat import mmcv, mx_driving, spconv, torch_cluster, torch_scatter, torchvision
from torch import nn
from torch.nn.functional import pad


class Group(NamedTuple):
    draw: Callable
    calls: dict[str, Callable]
    layers: nn.ModuleDict = nn.ModuleDict()
    sizes: tuple[int, ...] = (11, 40, 1, 0)  # The first is the example's.


GRID = [1.0, 1.0, 1.0], [0.0, 0.0, 0.0, 6.0, 6.0, 6.0]


def _sites(n):
    cells = torch.randperm(2 * 6**3)[:n]
    indices = torch.stack([cells // 216, cells // 36 % 6, cells // 6 % 6, cells % 6], 1)
    return torch.randn(n, 3), indices.int(), 7 * torch.rand(n, 4)


def _u_net(library):
    return library.SparseSequential(
        library.SubMConv3d(3, 4, 3, indice_key="fine"),
        nn.BatchNorm1d(4),
        nn.ReLU(),
        library.SparseConv3d(4, 5, 3, 2, 1, indice_key="down"),
        library.SubMConv3d(5, 5, 1),
        library.SparseInverseConv3d(5, 4, 3, indice_key="down"),
        library.SubMConv3d(4, 2, 3, indice_key="fine"),
    )


_SPARSE = nn.ModuleDict(
    {
        "spconv": _u_net(spconv),
        "mmcv": _u_net(mmcv),
        "mx_driving": _u_net(mx_driving),
        "up": spconv.SparseConvTranspose3d(3, 2, 2, 2, dilation=2),
        "max": spconv.SparseMaxPool3d(2),
        "mean": spconv.SparseAvgPool3d(2),
        "global_max": spconv.SparseGlobalMaxPool(),
        "global_mean": spconv.SparseGlobalAvgPool(),
    }
)
_VOXELS = spconv.PointToVoxel(*GRID, 4, 30, 2)


def _on_sites(function, library=spconv):
    def call(features, indices, _):
        result = function(library.SparseConvTensor(features, indices, [6, 6, 6], 2))
        return (result.features, result.indices) if hasattr(result, "indice_dict") else result

    return call


def _with_ids(points):
    voxels, *_, ids = _VOXELS.generate_voxel_with_id(points)
    return ids, spconv.gather_features_by_pc_voxel_id(voxels, ids)


SPARSE = Group(
    _sites,
    {
        "spconv layers": _on_sites(_SPARSE["spconv"]),
        "mmcv layers": _on_sites(_SPARSE["mmcv"], mmcv),
        "mx_driving layers": _on_sites(_SPARSE["mx_driving"], mx_driving),
        **{name: _on_sites(_SPARSE[name]) for name in list(_SPARSE)[3:]},
        "dense": _on_sites(lambda x: (x.dense(), _SPARSE["max"](x).dense(False))),
        "from_dense": _on_sites(lambda x: spconv.SparseConvTensor.from_dense(x.dense(False))),
        "tables": _on_sites(lambda x: spconv.JoinTable()([x, spconv.AddTable()([x, x])])),
        "sparse_add": _on_sites(
            lambda x: spconv.functional.sparse_add(
                x, x.select_by_index(x.features[:, 0] > 0)
            ).dense()
        ),
        "PointToVoxel": lambda f, i, points: _VOXELS(points, empty_mean=True),
        "generate_voxel_with_id": lambda f, i, points: _with_ids(points),
        "voxelization": lambda f, i, points: mmcv.voxelization(points, *GRID, 2, 30),
        "dynamic voxelization": lambda f, i, points: mmcv.voxelization(points, *GRID, -1),
        "dynamic_scatter": lambda f, indices, p: mmcv.dynamic_scatter(f, indices // 2, "mean"),
        "mx voxelization": lambda f, i, points: mx_driving.voxelization(points, *GRID, 2, 30)[1:],
        "mx bev_pool": lambda f, indices, p: mx_driving.bev_pool(
            f, indices.roll(-1, 1), 2, 6, 6, 6
        ),
        "mx bev_pool_v3": lambda f, indices, p: mx_driving.bev_pool_v3(
            None, f, None, None, indices.roll(-1, 1), (2, 6, 6, 6, 3)
        ),
        "mx voxel_pooling": lambda f, indices, p: mx_driving.npu_voxel_pooling_train(
            indices[None, :, 1:], f[None], (5, 4, 3)
        ),
    },
    _SPARSE,
)


def _boxes(n):
    boxes = torch.cat([5 * torch.rand(n, 3), 1 + 3 * torch.rand(n, 4)], 1)
    corners = torch.cat([boxes[:, :2], boxes[:, :2] + boxes[:, 3:5]], 1)
    turned = boxes[:, [0, 1, 3, 4, 6]]
    return boxes, turned, corners, torch.rand(n), torch.randint(3, (n,)), 6 * torch.rand(3 * n, 3)


BOXES = Group(
    _boxes,
    {
        "nms": lambda b, t, c, s, *_: mmcv.nms(c, s, 0.2, score_threshold=0.1, max_num=9),
        "batched_nms": lambda b, t, c, s, i, p: mmcv.batched_nms(c, s, i, {"iou_threshold": 0.2}),
        "batched nms_rotated": lambda b, t, c, s, i, p: mmcv.batched_nms(
            t, s, i, {"type": "nms_rotated", "iou_threshold": 0.2, "max_num": 5}
        ),
        "batched_nms that only sorts": lambda b, t, c, s, i, p: mmcv.batched_nms(c, i / 2, i, None),
        "nms3d": lambda b, t, c, s, *_: (mmcv.nms3d(b, s, 0.2), mmcv.nms3d_normal(b, s, 0.2)),
        "nms_bev": lambda b, t, c, s, *_: mmcv.nms_bev(pad(c, (0, 1)), s, 0.2, 20, 8),
        "torchvision nms": lambda b, t, c, s, i, p: torchvision.batched_nms(c, s, i, 0.2),
        "bbox_overlaps": lambda b, t, c, *_: mmcv.bbox_overlaps(c, c + 1, aligned=True),
        "box_iou_rotated": lambda b, t, *_: mmcv.box_iou_rotated(t, t + 1, aligned=True),
        "boxes_iou3d": lambda b, *_: (mmcv.boxes_iou3d(b, b), mmcv.boxes_overlap_bev(b, b)),
        "diff_iou": lambda b, *_: mmcv.diff_iou_rotated_3d(b[None], b[None] + 1),
        "points_in_boxes": lambda b, t, c, s, i, p: mmcv.points_in_boxes_part(p[None], b[None]),
        "RoIAwarePool3d": lambda b, t, c, s, i, p: mmcv.RoIAwarePool3d(2)(b, p, p),
        "RoIPointPool3d": lambda b, t, c, s, i, p: mmcv.RoIPointPool3d(3)(
            p[None], p[None], b[None]
        ),
        "mx overlaps": lambda b, *_: (
            mx_driving.boxes_overlap_bev(b, b),
            mx_driving.boxes_iou_bev(b, b),
        ),
        "mx rotated_iou": lambda b, t, *_: mx_driving.npu_rotated_iou(t[None], t[None] + 1),
        "mx roipoint": lambda b, t, c, s, i, p: mx_driving.roipoint_pool3d(
            3, p[None], p[None], b[None]
        ),
    },
)


def _images(n):
    batch, height, width = 2 + n % 3, 4 + n // 8, 5 + n % 4
    corners = 4 * torch.rand(n, 2)
    rois = torch.cat([torch.randint(batch, (n, 1)), corners, corners + 2 * torch.rand(n, 2)], 1)
    locations = torch.rand(batch, n, 2, 1, 3, 2)
    return torch.randn(batch, 4, height, width), rois, locations, torch.tensor([[height, width]])


_DEFORMED = nn.ModuleDict(
    {
        "DCN": mmcv.DeformConv2dPack(4, 2, 3, padding=1),
        "DCNv2": mmcv.ModulatedDeformConv2dPack(4, 2, 3, stride=2, padding=1),
    }
)
for _layer in _DEFORMED.values():
    nn.init.normal_(_layer.conv_offset.weight, std=0.2)


def _attention(function, with_starts=True):
    def call(image, _, locations, shapes):
        value = image.flatten(2).mT.unflatten(2, (2, 2))
        levels = (shapes, shapes.new_zeros(1))[: 1 + with_starts]
        return function(value, *levels, locations, locations.sum(5))

    return call


IMAGES = Group(
    _images,
    {
        "DCN": lambda image, *_: _DEFORMED["DCN"](image),
        "DCNv2": lambda image, *_: _DEFORMED["DCNv2"](image),
        "torchvision deform_conv2d": lambda image, *_: torchvision.deform_conv2d(
            image, image[:, :2], torch.ones(3, 4, 1, 1)
        ),
        "roi_align": lambda image, rois, *_: mmcv.roi_align(image, rois, 2),
        "roi_align max": lambda image, rois, *_: mmcv.roi_align(image, rois, 2, 1.0, 2, "max"),
        "roi_align_rotated": lambda image, rois, *_: mmcv.roi_align_rotated(
            image, pad(rois, (0, 1), value=0.5), 2, 1.0
        ),
        "torchvision roi_align": lambda image, rois, *_: torchvision.roi_align(
            image[:2], [rois[:, 1:], rois[:, 1:] + 1], 2
        ),
        "attention": _attention(mmcv.multi_scale_deformable_attn_pytorch, with_starts=False),
        "mx attention": _attention(mx_driving.multi_scale_deformable_attn),
        "mx kernel attention": _attention(mx_driving.geometric_kernel_attention),
        "mx grid_sampler": lambda image, r, at, s: mx_driving.grid_sampler2d_v2(
            image, at[:, :, 0, 0]
        ),
    },
    _DEFORMED,
)


def _rows(n):
    offsets = torch.randint(n + 1, (3 + n // 5,)).sort().values
    return torch.randn(n, 3), torch.randint(4, (n,)), torch.randint(4, (n, 3)), offsets


def _scattered(name, **options):
    return lambda src, index, *_: getattr(torch_scatter, name)(src, index, 0, **options)


ROWS = Group(
    _rows,
    {
        **{
            name: _scattered(name)
            for name in ("scatter_add", "scatter_mean", "scatter_max", "scatter_softmax")
        },
        **{
            name: _scattered(name, dim_size=5)
            for name in ("scatter_mul", "scatter_log_softmax", "scatter_logsumexp", "scatter_std")
        },
        "a size from a shape": lambda src, index, *_: torch_scatter.scatter(
            src, index, 0, dim_size=src.shape[0] + 4, reduce="min"
        ),
        "an index for each element": lambda src, i, each, _: torch_scatter.scatter_max(
            src, each, 0
        ),
        "a repeated index": lambda src, index, *_: torch_scatter.scatter_add(
            src.T, index.expand(3, -1), 1
        ),
        "out": lambda src, index, *_: torch_scatter.scatter_max(src, index, 0, src.new_zeros(4, 3)),
        "segment_coo": lambda src, index, *_: torch_scatter.segment_coo(src, index, reduce="mean"),
        "gather_coo": lambda src, index, *_: torch_scatter.gather_coo(torch.eye(4), index),
        "segment_csr": lambda src, i, e, ptr: torch_scatter.segment_max_csr(src, ptr),
        "offsets for each lane": lambda src, i, e, ptr: torch_scatter.segment_csr(
            src.T, ptr.expand(3, -1)
        ),
        "gather_csr": lambda src, i, e, ptr: torch_scatter.gather_csr(
            torch_scatter.segment_csr(src, ptr), ptr
        ),
        "mx scatter_max": lambda src, index, *_: mx_driving.scatter_max(src, index),
        "mx graph_softmax": lambda src, index, *_: mx_driving.graph_softmax(src, index),
    },
)


def _clouds(n):
    x, y = torch.rand(2 * n, 3), torch.rand(2 * n + 2, 3)
    return x, y, *(torch.arange(len(each)) * 2 // max(len(each), 1) for each in (x, y))


def _in_scenes(function):
    return lambda x, y, *_: function(x.unflatten(0, (2, -1)), y.unflatten(0, (2, -1)))


def _interpolated(x, y):
    distances, indices = mmcv.three_nn(y, x)
    return mmcv.three_interpolate(x.mT, indices, distances.clamp(max=2))


def _stacked_groups(x, y, *scenes):
    counts = [torch.stack([(ids == 0).sum(), (ids == 1).sum()]) for ids in scenes]
    return mmcv.grouping_operation(x, mmcv.ball_query(0, 0.5, 3, x, y, *counts), *counts)


CLOUDS = Group(
    _clouds,
    {
        "radius": lambda x, y, *scenes: torch_cluster.radius(x, y, 0.4, *scenes, 3),
        "radius_graph": lambda x, y, scenes, _: torch_cluster.radius_graph(x, 0.4, scenes),
        "knn": lambda x, y, *scenes: torch_cluster.knn(x, y, 3, *scenes, cosine=True),
        "knn_graph": lambda x, *_: torch_cluster.knn_graph(x, 2, flow="target_to_source"),
        "fps": lambda x, y, scenes, _: torch_cluster.fps(x, scenes, 0.5, random_start=False),
        "fps of one scene": lambda x, *_: torch_cluster.fps(x, random_start=False),
        "nearest": lambda x, y, *scenes: torch_cluster.nearest(x, y, *scenes),
        "grid_cluster": lambda x, *_: torch_cluster.grid_cluster(x, torch.full((3,), 0.3)),
        "mmcv knn": _in_scenes(lambda x, y: mmcv.knn(3, x, y)),
        "ball_query": _in_scenes(
            lambda x, y: mmcv.grouping_operation(x.mT, mmcv.ball_query(0, 0.5, 3, x, y))
        ),
        "furthest_point_sample": _in_scenes(
            lambda x, y: mmcv.gather_points(y.mT, mmcv.furthest_point_sample(y, 2))
        ),
        "stacked ball_query": _stacked_groups,
        "three_nn": _in_scenes(_interpolated),
        "chamfer_distance": _in_scenes(mmcv.chamfer_distance),
        "mx radius": lambda x, y, *_: mx_driving.radius(
            x, y, [0, x.shape[0]], [0, y.shape[0]], 0.4, 3
        ),
    },
    sizes=(11, 40, 1),
)

GROUPS = {"sparse": SPARSE, "boxes": BOXES, "images": IMAGES, "rows": ROWS, "clouds": CLOUDS}
