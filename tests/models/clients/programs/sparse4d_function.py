"""Sparse4D's function, against grid_sample. From projects/mmdet3d_plugin/."""

import torch
from torch.nn.functional import grid_sample

from ops import deformable_aggregation_function, feature_maps_format

CAMERAS, GROUPS, CHANNELS = 3, 2, 8
maps = [torch.randn(1, CAMERAS, CHANNELS, *size, requires_grad=True) for size in ((6, 8), (3, 4))]
locations = torch.rand(1, 5, 4, CAMERAS, 2, requires_grad=True)
weights = torch.rand(1, 5, 4, CAMERAS, len(maps), GROUPS, requires_grad=True)

grid = 2 * locations[0].movedim(2, 0) - 1
samples = torch.stack([grid_sample(each[0], grid, align_corners=False) for each in maps])
plain = torch.einsum("lngcap,bapnlg->bagc", samples.unflatten(2, (GROUPS, -1)), weights).flatten(2)
fused = deformable_aggregation_function(*feature_maps_format(maps), locations, weights)
grad = torch.randn_like(plain)
actual, expected = (
    (result, *torch.autograd.grad(result, [*maps, locations, weights], grad))
    for result in (fused, plain)
)
torch.testing.assert_close(actual, expected, rtol=1e-4, atol=1e-4)
print("agrees")
