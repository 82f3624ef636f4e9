"""Derivatives of the operators on feature maps and tokens."""

from typing import Any

from torch import Tensor

from bevops.torch.gradients.formula import (
    Gradients,
    again,
    derivative_of,
    gradients_of,
    total_of,
)


def _first_derivative(name: str, flags: dict[str, str]) -> None:
    @derivative_of(name)
    def first(arguments: dict[str, Any], needed: set[str], grad: Tensor) -> Gradients:
        return gradients_of(name, flags, arguments, needed, grad=grad)


def _linear_in_each(name: str, flags: dict[str, str]) -> None:
    """For a product of two inputs, where a direction simply takes one's place."""
    _first_derivative(name, flags)

    @derivative_of(f"{name}_backward")
    def second(
        arguments: dict[str, Any], needed: set[str], *directions: Tensor | None
    ) -> Gradients:
        parts = []
        for (key, flag), direction in zip(flags.items(), directions, strict=True):
            if direction is None or not arguments[flag]:
                continue
            moved = arguments | {key: direction}
            parts.append(gradients_of(name, flags, moved, needed - {key}))
            if "grad" in needed:
                parts.append({"grad": again(name, moved)})
        return total_of(parts)


def _deformable(name: str, features: str, weights: str) -> None:
    _first_derivative(
        name,
        {
            features: "features_grad",
            "sampling_locations": "locations_grad",
            weights: "weights_grad",
        },
    )

    @derivative_of(f"{name}_backward")
    def second(*_: Any) -> Gradients:
        raise NotImplementedError(f"{name} has no second derivative")


_linear_in_each(
    "geometric_kernel_attention", {"value": "value_grad", "attention_weights": "weights_grad"}
)
_linear_in_each("bev_pool", {"depth": "depth_grad", "features": "features_grad"})
_deformable("ms_deform_attn", "value", "attention_weights")
_deformable("deformable_aggregation", "features", "weights")

_SAMPLING_FLAGS = {"input": "input_grad", "grid": "grid_grad"}
_first_derivative("grid_sample", _SAMPLING_FLAGS)


@derivative_of("grid_sample_backward")
def _grid_sample_backward(
    arguments: dict[str, Any],
    needed: set[str],
    along_input: Tensor | None,
    along_grid: Tensor | None,
) -> Gradients:
    parts = []
    if along_input is not None and arguments["input_grad"]:
        moved = arguments | {"input": along_input}
        parts.append(gradients_of("grid_sample", _SAMPLING_FLAGS, moved, needed - {"input"}))
        if "grad" in needed:
            parts.append({"grad": again("grid_sample", moved)})
    if along_grid is not None and arguments["grid_grad"]:
        # A step along the grid's x or y samples the image's derivative along that axis.
        for axis, order in enumerate(("derivative_x", "derivative_y")):
            step = along_grid[:, None, :, :, axis]
            moved = arguments | {order: arguments[order] + 1}
            scaled = arguments["grad"] * step
            parts.append(gradients_of("grid_sample", _SAMPLING_FLAGS, moved, needed, grad=scaled))
            if "grad" in needed:
                parts.append({"grad": again("grid_sample", moved) * step})
    return total_of(parts)


@derivative_of("la_preprocess", reads_inputs=False)
def _la_preprocess(arguments: dict[str, Any], needed: set[str], *grads: Tensor | None) -> Gradients:
    return {
        key: grad[:, :, : arguments[key].shape[1]].transpose(1, 2).to(arguments[key].dtype)
        for key, grad in zip(("query", "key", "value"), grads, strict=True)
        if grad is not None and key in needed
    }
