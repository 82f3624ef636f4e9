"""The second derivatives of grid_sample."""

from typing import Any

from torch import Tensor

from bevops.torch.gradients.formula import (
    Gradients,
    again,
    along_linear_input,
    derivative_of,
    gradients_of,
    total_of,
)


@derivative_of("grid_sample_backward")
def _grid_sample_backward(
    arguments: dict[str, Any],
    needed: set[str],
    along_input: Tensor | None,
    along_grid: Tensor | None,
) -> Gradients:
    parts = []
    if along_input is not None and arguments["input_grad"]:
        parts.append(along_linear_input("grid_sample", arguments, needed, "input", along_input))
    if along_grid is not None and arguments["grid_grad"]:
        # A step along the grid's x, y or z samples the image's derivative along that axis.
        orders = ("derivative_x", "derivative_y", "derivative_z")[: along_grid.ndim - 2]
        for axis, order in enumerate(orders):
            step = along_grid[:, None, ..., axis]
            moved = arguments | {order: arguments[order] + 1}
            scaled = arguments["grad"] * step
            parts.append(gradients_of("grid_sample", moved, needed, grad=scaled))
            if "grad" in needed:
                parts.append({"grad": again("grid_sample", moved) * step})
    return total_of(parts)
