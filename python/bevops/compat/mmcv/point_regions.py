"""mmcv's pools of the points in 3-D boxes. z is the bottom face."""

from collections.abc import Sequence
from typing import Literal

from torch import Tensor, nn
from torch.nn.modules.utils import _triple

import bevops
from bevops.compat._boxes import box_rows
from bevops.compat._errors import own_errors

__all__ = ["RoIAwarePool3d", "RoIPointPool3d"]

_MODES = ["max", "avg"]


class RoIAwarePool3d(nn.Module):
    """Part-A2's pool: `[R,*out_size,C]`. A cell keeps one point less than `max_pts_per_voxel`."""

    def __init__(
        self,
        out_size: int | Sequence[int],
        max_pts_per_voxel: int = 128,
        mode: Literal["max", "avg"] = "max",
    ) -> None:
        super().__init__()
        if mode not in _MODES:
            raise ValueError(f"RoIAwarePool3d: mode must be max or avg, got {mode!r}")
        if max_pts_per_voxel < 2:
            raise ValueError(
                f"RoIAwarePool3d: max_pts_per_voxel must be at least 2, got {max_pts_per_voxel}"
            )
        self.out_size, self.max_pts_per_voxel = out_size, max_pts_per_voxel
        self.mode = _MODES.index(mode)

    @own_errors(boxes="rois", points="pts", features="pts_feature", shape="out_size")
    def forward(self, rois: Tensor, pts: Tensor, pts_feature: Tensor) -> Tensor:
        return bevops.roi_voxel_pool(
            pts.detach(),
            pts_feature,
            box_rows("RoIAwarePool3d", "rois", rois.detach(), 7),
            _triple(self.out_size),
            "mean" if self.mode else "max",
            max_points=self.max_pts_per_voxel - 1,
            origin="bottom",
        )


class RoIPointPool3d(nn.Module):
    """PointRCNN's pool: `[B,M,num_sampled_points,3+C]`, and int32 flags of the empty boxes."""

    def __init__(self, num_sampled_points: int = 512) -> None:
        super().__init__()
        if num_sampled_points < 1:
            raise ValueError(
                f"RoIPointPool3d: num_sampled_points must be at least 1, got {num_sampled_points}"
            )
        self.num_sampled_points = num_sampled_points

    @own_errors(features="point_features", boxes="boxes3d", count="num_sampled_points")
    def forward(
        self, points: Tensor, point_features: Tensor, boxes3d: Tensor
    ) -> tuple[Tensor, Tensor]:
        pooled, indices = bevops.roi_point_pool(
            points, point_features, boxes3d.detach(), self.num_sampled_points, origin="bottom"
        )
        return pooled.type_as(point_features), (indices[..., 0] < 0).int()
