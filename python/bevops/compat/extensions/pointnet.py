"""PointNet++'s kernels for batches of equal scenes, which OpenPCDet and mmdetection3d share.

Each takes its tensors' sizes first. The tensors know them, so most are not read.
"""

from torch import Tensor

from bevops.compat import mmcv
from bevops.compat._types import widened
from bevops.compat.extensions.calls import fill, fill_each


def sample(b: int, n: int, count: int, xyz: Tensor, scratch: Tensor, out: Tensor) -> None:
    fill(out, mmcv.furthest_point_sample(xyz, count))


def gather(b: int, c: int, n: int, m: int, features: Tensor, idx: Tensor, out: Tensor) -> None:
    fill(out, mmcv.gather_points(features, idx))


def group(
    b: int, c: int, n: int, m: int, k: int, features: Tensor, idx: Tensor, out: Tensor
) -> None:
    fill(out, mmcv.grouping_operation(features, idx))


def three_nn(
    b: int, n: int, m: int, target: Tensor, source: Tensor, squares: Tensor, idx: Tensor
) -> None:
    distances, indices = mmcv.three_nn(widened(target), source)
    fill_each((squares, idx), (distances.square(), indices))


def interpolate(
    b: int, c: int, m: int, n: int, features: Tensor, idx: Tensor, weight: Tensor, out: Tensor
) -> None:
    fill(out, mmcv.three_interpolate(features, idx, weight))


def _add_columns(grad: Tensor, idx: Tensor, grad_features: Tensor) -> None:
    """Adds `grad [B,C,...]` to the columns `idx [B,...]` of `grad_features [B,C,N]`."""
    columns = idx.flatten(1).long()[:, None].expand(-1, grad.shape[1], -1)
    sums = widened(grad_features)
    fill(grad_features, sums.scatter_add_(2, columns, grad.flatten(2).to(sums.dtype)))


def gather_backward(
    b: int, c: int, n: int, m: int, grad: Tensor, idx: Tensor, grad_features: Tensor
) -> None:
    _add_columns(grad, idx, grad_features)


def group_backward(
    b: int, c: int, n: int, m: int, k: int, grad: Tensor, idx: Tensor, grad_features: Tensor
) -> None:
    _add_columns(grad, idx, grad_features)


def interpolate_backward(
    b: int, c: int, n: int, m: int, grad: Tensor, idx: Tensor, weight: Tensor, grad_features: Tensor
) -> None:
    _add_columns(grad[..., None] * weight[:, None], idx, grad_features)
