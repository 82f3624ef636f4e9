"""BEVFusion's modules. MapTR, OpenPCDet and mmdetection3d's projects have copies of them."""

from torch import Tensor

from bevops.compat._bev import pool_points
from bevops.compat.extensions.calls import Kernels
from bevops.compat.extensions.voxels import voxel_kernels


def _pool(x: Tensor, geom_feats: Tensor, lengths: Tensor, starts: Tensor, *grid: int) -> Tensor:
    """`[B,D,H,W,C]`. The intervals only repeat what the coordinates say."""
    pooled: Tensor = pool_points(x, geom_feats, (*map(int, grid), x.shape[-1]))
    # The caller moves the channels back, so they stay where they are in memory. Autograd would
    # forbid changing a view in place.
    return pooled.movedim(1, -1).detach()


def _pool_backward(
    out_grad: Tensor, geom_feats: Tensor, lengths: Tensor, starts: Tensor, *grid: int
) -> Tensor:
    h, w, d, scene = geom_feats.long().unbind(1)
    return out_grad[scene, d, h, w]


bev_pool_ext: Kernels = {"bev_pool_forward": _pool, "bev_pool_backward": _pool_backward}
voxel_layer = voxel_kernels(x_first=True)
# BEVFusion imports it always. Its kernel is a placeholder for ONNX export, and computes nothing.
feature_decorator_ext: Kernels = {}
