"""Points in boxes, and Part-A2's pooling of them, under any convention for the boxes."""

from collections.abc import Callable
from typing import Any, Literal

from torch import Tensor
from torch.utils.weak import WeakIdKeyDictionary

import bevops
from bevops.compat.extensions.calls import Kernels, fill

_REDUCTIONS = {0: "max", 1: "mean"}
# The caller gives the backward kernel nothing but the forward kernel's scratch tensors.
_CALLS = WeakIdKeyDictionary()


class Regions:
    def __init__(
        self,
        origin: Literal["center", "bottom"],
        convert: Callable[[Tensor], Tensor] = Tensor.detach,
    ) -> None:
        self._origin, self._convert = origin, convert

    def first_box(self, boxes: Tensor, points: Tensor, out: Tensor) -> None:
        fill(out, bevops.points_in_boxes(points, self._convert(boxes), origin=self._origin))

    def every_box(self, boxes: Tensor, points: Tensor, out: Tensor) -> None:
        converted = self._convert(boxes)
        fill(out, bevops.points_in_boxes(points, converted, origin=self._origin, all=True))

    def every_point(self, boxes: Tensor, points: Tensor, out: Tensor) -> None:
        self.every_box(boxes, points, out.mT)

    def pooling(self) -> Kernels:
        return {"forward": self._pool, "backward": _pool_backward}

    def _pool(
        self,
        rois: Tensor,
        points: Tensor,
        features: Tensor,
        argmax: Tensor,
        point_lists: Tensor,
        out: Tensor,
        method: int,
    ) -> None:
        if method not in _REDUCTIONS:
            raise ValueError(f"forward: the method must be 0 for max or 1 for mean, got {method}")
        # Copies, because autograd does not know that these must stay as they are.
        tensors = (each.clone() for each in (points, features, self._convert(rois)))
        arguments: tuple[Any, ...] = (*tensors, tuple(out.shape[1:4]), _REDUCTIONS[method])
        # A list's first slot is its length.
        options: dict[str, Any] = {"max_points": point_lists.shape[-1] - 1, "origin": self._origin}
        fill(out, bevops.roi_voxel_pool(*arguments, **options))
        _CALLS[point_lists] = arguments, options


def _pool_backward(
    point_lists: Tensor, argmax: Tensor, grad: Tensor, grad_features: Tensor, method: int
) -> None:
    if point_lists not in _CALLS:
        raise ValueError("backward: the point lists must be the very tensor that forward was given")
    arguments, options = _CALLS[point_lists]
    fill(grad_features, bevops.roi_voxel_pool_backward(grad, *arguments, **options))
