"""torch_scatter's indices along any axis, as groups of rows along the first."""

import math
from typing import Any, Literal, TypeAlias

import torch
from torch import Tensor
from torch.nn.functional import pad

import bevops
from bevops.compat._conditions import holds
from bevops.torch import recording

Reduction: TypeAlias = Literal["sum", "mean", "min", "max"]


def broadcast(src: Tensor, other: Tensor, dim: int) -> Tensor:
    """Gives `src` the shape of `other`. One axis lies along `dim`, and more lie along the first."""
    before = (dim + other.ndim if dim < 0 else dim) if src.ndim == 1 else 0
    return src[(*[None] * before, ..., *[None] * (other.ndim - src.ndim - before))].expand_as(other)


def axis_of(dim: int, src: Tensor) -> int:
    if not -src.ndim <= dim < src.ndim:
        raise ValueError(f"scatter: dim must be one of the {src.ndim} axes of src, got {dim}")
    return dim % src.ndim


def check_integers(argument: str, index: Tensor) -> None:
    if index.dtype not in (torch.int32, torch.int64):
        raise TypeError(f"scatter: {argument} must be int32 or int64, got {index.dtype}")


def check_out(out: Tensor, result: Tensor) -> None:
    if (out.shape, out.dtype, out.device) != (result.shape, result.dtype, result.device):
        raise ValueError(
            f"scatter: out must be {list(result.shape)} of {result.dtype} on {result.device}, "
            f"got {list(out.shape)} of {out.dtype} on {out.device}"
        )


def written(out: Tensor | None, result: Tensor) -> Tensor:
    if out is None:
        return result
    check_out(out, result)
    return out.copy_(result)


def highest(index: Tensor, least: int) -> Tensor:
    """It is `least` or more, for an empty index too."""
    if recording.is_under_way():
        return pad(index.flatten(), (0, 1), value=least).max()
    return index.max().clamp(min=least) if index.numel() else index.new_full((), least)


def size_of(given: Any) -> Any:
    """A number, which stays live in a recorded program."""
    if not isinstance(given, Tensor):
        return given
    return recording.size_in(given.long()) if recording.is_under_way() else int(given)


def reducible(values: Tensor) -> Tensor:
    """The operators take no integers narrower than int32."""
    is_narrow = not values.is_floating_point() and values.element_size() < 4
    return values.long() if is_narrow else values


def needs_winners(src: Tensor, reduce: Reduction) -> bool:
    """With them the backward pass does not read `src`, which its owner may then change in place."""
    return reduce in ("min", "max") and src.requires_grad and torch.is_grad_enabled()


class Groups:
    """The rows of tensors shaped like `src`, and the group of each.

    Axes along which the index is only repeated stay columns. Each position along its other axes
    is a lane, with groups of its own: row `n * lanes + lane` is in group `index * lanes + lane`.
    """

    def __init__(
        self, src: Tensor, index: Tensor, dim: int, size: Any, out: Tensor | None = None
    ) -> None:
        self.dim = dim = axis_of(dim, src)
        check_integers("index", index)
        self._given = index
        if out is not None:
            size = out.shape[dim] if out.ndim == src.ndim else size
        self._lane_axes: list[int] = []
        if index.shape != (src.shape[dim],):
            index = self._without_repeats(src, index)
        self._lane_shape = [src.shape[axis] for axis in self._lane_axes]
        self._lanes = math.prod(self._lane_shape)
        if size is None:
            size = highest(self._given, -1).long() + 1
        self.size = size_of(size)
        self.length = src.shape[dim]
        if self._lane_axes:
            lane = torch.arange(self._lanes, device=index.device).view(self._lane_shape)
            index = (index.long() * self._lanes + lane).flatten()
        self._index = index

    def _without_repeats(self, src: Tensor, index: Tensor) -> Tensor:
        try:
            index = broadcast(index, src, self.dim)
        except RuntimeError:
            raise ValueError(
                f"scatter: index must broadcast to the {list(src.shape)} of src along axis "
                f"{self.dim}, got {list(index.shape)}"
            ) from None
        others = [axis for axis in range(src.ndim) if axis != self.dim]
        self._lane_axes = [
            axis
            for axis in others
            if src.shape[axis] == 0 or (src.shape[axis] > 1 and index.stride(axis))
        ]
        firsts: list[Any] = [0] * (len(others) - len(self._lane_axes))
        return self._leading(index)[(..., *firsts)]

    def _leading(self, tensor: Tensor) -> Tensor:
        axes = [self.dim, *self._lane_axes]
        return tensor if axes == [0] else tensor.movedim(axes, list(range(len(axes))))

    def _rows(self, tensor: Tensor) -> Tensor:
        return self._leading(tensor).flatten(0, len(self._lane_axes))

    def _restored(self, rows: Tensor, length: int) -> Tensor:
        axes = [self.dim, *self._lane_axes]
        if axes == [0]:
            return rows.contiguous()
        rows = rows.reshape(length, *self._lane_shape, *rows.shape[1:])
        return rows.movedim(list(range(len(axes))), axes).contiguous()

    def _run(self, operator: Any, src: Tensor, *options: Any, **keywords: Any) -> Any:
        size = self.size * self._lanes
        try:
            return operator(self._rows(src), self._index, *options, size=size, **keywords)
        except ValueError:
            self.require_in_range()  # The operator's own message would count in lanes.
            raise

    def require_in_range(self) -> None:
        is_outside = (self._given < 0) | (self._given >= self.size)
        if not holds(~is_outside.any(), "scatter: index must be at least 0 and below dim_size"):
            raise ValueError(
                f"scatter: index must be at least 0 and below {self.size}, "
                f"got {self._given[is_outside][0]}"
            ) from None

    def reduce(self, src: Tensor, reduce: Reduction) -> Tensor:
        if needs_winners(src, reduce):
            return self.extremes(src, reduce)[0]
        reduced = self._run(bevops.scatter, reducible(src), reduce)
        return self._restored(reduced, self.size).to(src.dtype)

    def extremes(self, src: Tensor, reduce: Reduction) -> tuple[Tensor, Tensor]:
        """With their places along the axis, which are its length for an empty group."""
        best, rows = self._run(bevops.scatter, reducible(src), reduce, return_indices=True)
        places = rows // max(1, self._lanes) if self._lane_axes else rows
        places = places.where(rows >= 0, self.length)
        return self._restored(best, self.size).to(src.dtype), self._restored(places, self.size)

    def softmax(self, src: Tensor) -> Tensor:
        return self._restored(self._run(bevops.scatter_softmax, src), self.length)

    def counts(self, src: Tensor) -> Tensor:
        """Each group's number of rows, in a shape that broadcasts to a reduction's."""
        ones = torch.ones_like(self._index, dtype=torch.long)
        counts = bevops.scatter(ones, self._index, size=self.size * self._lanes)
        columns = src.ndim - 1 - len(self._lane_axes)
        return self._restored(counts[(..., *[None] * columns)], self.size)

    def spread(self, reduced: Tensor) -> Tensor:
        """Gives each row its group's value."""
        return self._restored(self._rows(reduced).index_select(0, self._index), self.length)
