"""Derivatives of the box operators."""

from typing import Any

from torch import Tensor

from bevops.torch.gradients.formula import (
    Gradients,
    derivative_of,
    gradients_of,
    without_derivative,
)

_FLAGS = {"boxes_a": "a_grad", "boxes_b": "b_grad"}


def _register_overlap(name: str) -> None:
    @derivative_of(name)
    def _first(arguments: dict[str, Any], needed: set[str], grad: Tensor) -> Gradients:
        return gradients_of(name, _FLAGS, arguments, needed, grad=grad)

    @derivative_of(f"{name}_backward", reads_inputs=False)
    def _second(arguments: dict[str, Any], needed: set[str], *grads: Tensor | None) -> Gradients:
        raise NotImplementedError(f"{name}: second derivatives are not supported")


_register_overlap("boxes_overlap_bev")
_register_overlap("boxes_iou_3d")
without_derivative("nms_bev", "points_in_boxes", "points_in_boxes_all")
