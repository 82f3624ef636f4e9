import oracles
import torch

from operator_cases.case import OperatorCase


def _point_inputs(n):
    return [torch.randint(0, 40, (count, 2)) / 16 for count in (n + 30, n)]


def _one_cloud(n):
    return _point_inputs(n)[1:]


def _clouds(n):
    return [torch.randint(0, 40, (2, n, 3)) / 16]


def _sweep(n):
    return [torch.randint(-8, 40, (n, 4)) / 16]


def _voxel_inputs(n):
    coords = torch.randint(0, 2, (2 * n, 3), dtype=torch.int32)
    coords[2::5, 1] = -1
    return [torch.randn(2 * n, 6), coords]


_GRID = {"voxel_size": (0.5, 1.0, 2.0), "point_range": (0.0, -1.0, -1.0, 2.0, 2.0, 3.0)}


def _padded_oracle(x, y, r, max_num_neighbors):
    edges = oracles.radius(x, y, r, max_num_neighbors=max_num_neighbors)
    counts = torch.bincount(edges[0], minlength=len(y))
    used = torch.arange(max_num_neighbors) < counts[:, None]
    return torch.full(used.shape, -1).masked_scatter(used, edges[1]), counts


CASES = {
    "radius": OperatorCase("radius", _point_inputs, oracles.radius, {"r": 0.5}, fixed_size=False),
    "radius_padded": OperatorCase(
        "radius_padded", _point_inputs, _padded_oracle, {"r": 0.5, "max_num_neighbors": 3}
    ),
    "radius_graph": OperatorCase(
        "radius_graph",
        _one_cloud,
        oracles.radius_graph,
        {"r": 0.75, "max_num_neighbors": 4},
        fixed_size=False,
    ),
    "knn": OperatorCase("knn", _point_inputs, oracles.knn, {"k": 3}, fixed_size=False),
    "knn_graph": OperatorCase(
        "knn_graph", _one_cloud, oracles.knn_graph, {"k": 3}, fixed_size=False
    ),
    "farthest_point_sample": OperatorCase(
        "farthest_point_sample", _clouds, oracles.farthest_point_sample, {"count": 7}
    ),
    "voxel_coords": OperatorCase("voxel_coords", _sweep, oracles.voxel_coords, _GRID),
    "voxelize": OperatorCase(
        "voxelize",
        _sweep,
        oracles.voxelize,
        _GRID | {"max_points": 2, "max_voxels": 9},
        fixed_size=False,
    ),
    "voxel_reduce": OperatorCase(
        "voxel_reduce",
        _voxel_inputs,
        oracles.voxel_reduce,
        {"return_inverse": True},
        features=(0,),
        differentiable=(0,),
        twice_differentiable=True,
        fixed_size=False,
    ),
}
