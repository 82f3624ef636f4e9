"""BEVDet's module, of which MapTR has a copy. Its grids are channels-last."""

from torch import Tensor

import bevops
from bevops.compat.extensions.calls import Kernels, fill, fill_each


def _pool(
    depth: Tensor,
    feat: Tensor,
    out: Tensor,
    ranks_depth: Tensor,
    ranks_feat: Tensor,
    ranks_bev: Tensor,
    interval_lengths: Tensor,
    interval_starts: Tensor,
) -> None:
    """The intervals only repeat what the ranks say."""
    ranks = ranks_depth, ranks_feat, ranks_bev
    fill(out, bevops.bev_pool(depth, feat, *ranks, out.shape).movedim(1, -1))


def _pool_backward(
    out_grad: Tensor,
    depth_grad: Tensor,
    feat_grad: Tensor,
    depth: Tensor,
    feat: Tensor,
    ranks_depth: Tensor,
    ranks_feat: Tensor,
    ranks_bev: Tensor,
    interval_lengths: Tensor,
    interval_starts: Tensor,
) -> None:
    ranks = ranks_depth, ranks_feat, ranks_bev
    grads = bevops.bev_pool_backward(out_grad.movedim(-1, 1), depth, feat, *ranks, out_grad.shape)
    fill_each((depth_grad, feat_grad), grads)


bev_pool_v2_ext: Kernels = {"bev_pool_v2_forward": _pool, "bev_pool_v2_backward": _pool_backward}
