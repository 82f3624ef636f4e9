"""spconv's voxel generator for data loaders, and the part of `cumm.tensorview` that it needs."""

from typing import Any

import torch
from numpy.typing import NDArray

from bevops.compat._errors import own_errors
from bevops.compat.spconv.utils import VOXEL_NAMES, VoxelGrid


class View:
    """A NumPy array, as `cumm.tensorview.Tensor` wraps one."""

    def __init__(self, array: NDArray[Any]) -> None:
        self._array = array
        self.shape = list(array.shape)

    def numpy(self) -> NDArray[Any]:
        return self._array.copy()

    def numpy_view(self) -> NDArray[Any]:
        return self._array


class Point2VoxelCPU3d(VoxelGrid):
    """`PointToVoxel` for views. It can be pickled, so spawned workers may share it."""

    def point_to_voxel(self, points: View, clear_voxels: bool = True) -> tuple[View, ...]:
        return self._views(points, False)

    def point_to_voxel_empty_mean(
        self, points: View, clear_voxels: bool = True
    ) -> tuple[View, ...]:
        return self._views(points, True)

    @own_errors(**VOXEL_NAMES)
    def _views(self, points: View, empty_mean: bool) -> tuple[View, ...]:
        if not hasattr(points, "numpy"):
            kind = type(points).__name__
            raise TypeError(f"Point2VoxelCPU3d: points must come from from_numpy, got {kind}")
        results = self._voxelize(torch.from_numpy(points.numpy()), empty_mean)
        return tuple(View(each.numpy()) for each in results)
