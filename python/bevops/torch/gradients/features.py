"""Derivatives of the operators on feature maps and tokens."""

from typing import Any

from torch import Tensor

from bevops.torch.gradients.formula import (
    Gradients,
    again,
    derivative_of,
    first_derivative,
    first_derivative_only,
    gradients_of,
    total_of,
)


def _along_linear_input(
    name: str,
    flags: dict[str, str],
    arguments: dict[str, Any],
    needed: set[str],
    key: str,
    direction: Tensor,
) -> Gradients:
    """Second derivatives. The operator is linear in `key`, so the direction takes its place."""
    moved = arguments | {key: direction}
    found = gradients_of(name, flags, moved, needed - {key})
    return found | {"grad": again(name, moved)} if "grad" in needed else found


def _linear_in_each(name: str, flags: dict[str, str]) -> None:
    """For a product of two inputs."""
    first_derivative(name, flags)

    @derivative_of(f"{name}_backward")
    def second(
        arguments: dict[str, Any], needed: set[str], *directions: Tensor | None
    ) -> Gradients:
        parts = []
        for (key, flag), direction in zip(flags.items(), directions, strict=True):
            if direction is not None and arguments[flag]:
                parts.append(_along_linear_input(name, flags, arguments, needed, key, direction))
        return total_of(parts)


def _deformable(name: str, features: str, weights: str) -> None:
    first_derivative_only(
        name,
        {
            features: "features_grad",
            "sampling_locations": "locations_grad",
            weights: "weights_grad",
        },
    )


_linear_in_each(
    "geometric_kernel_attention", {"value": "value_grad", "attention_weights": "weights_grad"}
)
_linear_in_each("bev_pool", {"depth": "depth_grad", "features": "features_grad"})
_deformable("ms_deform_attn", "value", "attention_weights")
_deformable("deformable_aggregation", "features", "weights")

_SAMPLING_FLAGS = {"input": "input_grad", "grid": "grid_grad"}
first_derivative("grid_sample", _SAMPLING_FLAGS)


@derivative_of("grid_sample_backward")
def _grid_sample_backward(
    arguments: dict[str, Any],
    needed: set[str],
    along_input: Tensor | None,
    along_grid: Tensor | None,
) -> Gradients:
    parts = []
    if along_input is not None and arguments["input_grad"]:
        parts.append(
            _along_linear_input(
                "grid_sample", _SAMPLING_FLAGS, arguments, needed, "input", along_input
            )
        )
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


@derivative_of("la_preprocess", reads=())
def _la_preprocess(arguments: dict[str, Any], needed: set[str], *grads: Tensor | None) -> Gradients:
    return {
        key: grad[:, :, : arguments[key].shape[1]].transpose(1, 2).to(arguments[key].dtype)
        for key, grad in zip(("query", "key", "value"), grads, strict=True)
        if grad is not None and key in needed
    }
