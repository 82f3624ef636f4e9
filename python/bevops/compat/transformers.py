"""Runs the deformable attention of Hugging Face `transformers` models on bevops."""

import inspect
from importlib import import_module
from typing import TypeVar

from torch import Tensor, nn

from bevops.compat._attention import attend_like_grid_sample
from bevops.compat._errors import own_errors
from bevops.compat._originals import keep_original, or_original

__all__ = ["switch"]

Model = TypeVar("Model", bound=nn.Module)


class DeformableAttention(nn.Module):
    """Takes the arguments of transformers' `MultiScaleDeformableAttention`."""

    @or_original()
    @own_errors(spatial_shapes="value_spatial_shapes")
    def forward(
        self,
        value: Tensor,
        value_spatial_shapes: Tensor,
        value_spatial_shapes_list: list[tuple[int, int]],
        level_start_index: Tensor,
        sampling_locations: Tensor,
        attention_weights: Tensor,
        im2col_step: int,
    ) -> Tensor:
        return attend_like_grid_sample(
            value, value_spatial_shapes, level_start_index, sampling_locations, attention_weights
        )


def _is_theirs(module: nn.Module) -> bool:
    # Each model defines its own copy of the class, and mmcv has a layer of the same name.
    kind = type(module)
    return kind.__name__ == "MultiScaleDeformableAttention" and kind.__module__.startswith(
        "transformers."
    )


def _parameters(layer: type[nn.Module]) -> list[str]:
    return list(inspect.signature(layer.forward).parameters)


def serve_module(name: str) -> None:
    """Switches the models that a modelling file builds from now on, if it has the layer."""
    members = vars(import_module(name))
    layer = members.get("MultiScaleDeformableAttention")
    if layer and _parameters(layer) == _parameters(DeformableAttention):
        # Any model's copy serves for all, since it has no state.
        keep_original(DeformableAttention.forward, layer.forward)
        members["MultiScaleDeformableAttention"] = DeformableAttention


def switch(model: Model) -> Model:
    """Switches this model alone, in place, and returns it. Its state dict does not change."""
    if not isinstance(model, nn.Module):
        raise TypeError(f"switch: model must be a torch.nn.Module, got {type(model).__name__}")
    for name, module in list(model.named_modules(remove_duplicate=False)):
        if _is_theirs(module):
            keep_original(DeformableAttention.forward, type(module).forward)
            parent, _, child = name.rpartition(".")
            setattr(
                model.get_submodule(parent), child, DeformableAttention().train(module.training)
            )
    if not any(isinstance(module, DeformableAttention) for module in model.modules()):
        raise ValueError(
            f"switch: {type(model).__name__} has no MultiScaleDeformableAttention layer, "
            "which Deformable DETR and RT-DETR have from transformers 4.50 on"
        )
    return model
