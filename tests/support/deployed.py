"""Two small models for the tests of export, with their inputs at several sizes.

A model is exported on its first size, with its `dynamic_shapes`, and then run on the others.
"""

import bevops
import torch
from torch import nn
from torch.export import Dim

SWEEP_SIZES = (600, 1500, 40, 1, 0)  # points
CAMERA_SIZES = ((2, 6, 8), (3, 10, 12), (1, 4, 6))  # cameras, height, width


def _seed_parameters(module, seed):
    generator = torch.Generator().manual_seed(seed)
    for parameter in module.parameters():
        fan_in = parameter[0].numel() if parameter.ndim > 1 else 16
        parameter.data = torch.randn(parameter.shape, generator=generator) / fan_in**0.5
    module.requires_grad_(False).eval()


class VoxelDetector(nn.Module):
    """`points [N,4]` -> `boxes [K,5]`, `scores [K]`. Four sizes on the way depend on the data."""

    dynamic_shapes = ({0: Dim("points")},)

    def __init__(self):
        super().__init__()
        self.fine = nn.Parameter(torch.empty(8, 3, 3, 3, 4))
        self.strided = nn.Parameter(torch.empty(16, 3, 3, 3, 8))
        self.coarse = nn.Parameter(torch.empty(16, 3, 3, 3, 16))
        self.bias = nn.Parameter(torch.empty(16))
        self.head = nn.Linear(16, 6)
        _seed_parameters(self, 1)

    def forward(self, points):
        voxels, cells, counts = bevops.voxelize(
            points, (0.4, 0.4, 0.5), (-6.4, -6.4, -1, 6.4, 6.4, 1), 4, 2000
        )
        features = voxels.sum(1) / counts[:, None]
        coords = nn.functional.pad(cells, (1, 0))  # all in scene 0

        _, shape, table = bevops.sparse_neighbors(coords, (4, 32, 32), 3)
        features = bevops.sparse_conv(features, self.fine, table).relu()
        coords, shape, table = bevops.sparse_neighbors(
            coords, shape, 3, kind="regular", stride=2, padding=1
        )
        features = bevops.sparse_conv(features, self.strided, table).relu()
        _, _, table = bevops.sparse_neighbors(coords, shape, 3)
        features = bevops.sparse_conv(features, self.coarse, table, self.bias).relu()

        found = self.head(features)
        centers = torch.stack([coords[:, 3], coords[:, 2]], 1) * 0.8 - 6 + found[:, 1:3].tanh()
        boxes = torch.cat([centers, 1.5 + found[:, 3:5].sigmoid(), found[:, 5:]], 1)
        scores = found[:, 0]
        kept = bevops.nms_bev(boxes, scores, 0.1, max_keep=50)
        return boxes[kept], scores[kept]


def sweep(points):
    """The arguments of `VoxelDetector`. About a third of the points lie outside its grid."""
    generator = torch.Generator().manual_seed(points)
    unit = torch.rand(points, 4, generator=generator) * 2 - 1
    return (unit * torch.tensor([7, 7, 1.2, 1]),)


class CameraModel(nn.Module):
    """`images [N,4,H,W]` and `bev_pool`'s three ranks `[E]` -> a grid `[1,8,1,6,6]`."""

    DEPTHS, SIDE = 3, 6
    dynamic_shapes = (
        {0: Dim("cameras"), 2: Dim("height", min=4), 3: Dim("width", min=4)},
        *[{0: Dim("entries")}] * 3,
    )

    def __init__(self):
        super().__init__()
        self.offsets = nn.Conv2d(4, 27, 3, padding=1)
        self.weight = nn.Parameter(torch.empty(8, 4, 3, 3))
        self.bias = nn.Parameter(torch.empty(8))
        self.locations = nn.Linear(8, 2 * 2 * 3 * 2)  # heads, levels, points, (x, y)
        self.attention = nn.Linear(8, 2 * 2 * 3)
        self.depth = nn.Linear(8, self.DEPTHS)
        _seed_parameters(self, 2)

    def forward(self, images, ranks_depth, ranks_feat, ranks_bev):
        cameras, _, height, width = images.shape
        moves = self.offsets(images)
        fine = bevops.deform_conv2d(
            images, moves[:, :18], self.weight, self.bias, padding=1, mask=moves[:, 18:].sigmoid()
        )
        coarse = fine.mean(2, keepdim=True)

        queries = fine.flatten(2).transpose(1, 2)
        value = torch.cat([queries, coarse.flatten(2).transpose(1, 2)], 1).unflatten(2, (2, 4))
        locations = self.locations(queries).sigmoid().unflatten(2, (2, 2, 3, 2))
        weights = self.attention(queries).unflatten(2, (2, 6)).softmax(3).unflatten(3, (2, 3))
        features = queries + bevops.ms_deform_attn(
            value, [[height, width], [1, width]], [0, height * width], locations, weights
        )

        features = features.reshape(1, cameras, height, width, 8)
        depth = self.depth(features).softmax(4).permute(0, 1, 4, 2, 3)
        grid = (1, 1, self.SIDE, self.SIDE, 8)
        return bevops.bev_pool(depth, features, ranks_depth, ranks_feat, ranks_bev, grid)


def camera_frame(size):
    """The arguments of `CameraModel`. About half of the frustums' points land in the grid."""
    cameras, height, width = size
    generator = torch.Generator().manual_seed(cameras * height * width)
    images = torch.randn(cameras, 4, height, width, generator=generator)
    pixels = torch.arange(cameras * height * width).reshape(cameras, 1, -1)
    pixels = pixels.expand(-1, CameraModel.DEPTHS, -1).flatten()
    cells = torch.randint(2 * CameraModel.SIDE**2, pixels.shape, generator=generator)
    inside = (cells < CameraModel.SIDE**2).nonzero().flatten()
    return images, inside, pixels[inside], cells[inside]
