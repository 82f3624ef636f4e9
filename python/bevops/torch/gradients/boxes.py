"""Derivatives of the box operators."""

from typing import Any

from torch import Tensor

from bevops.torch.gradients.formula import (
    Gradients,
    derivative_of,
)


@derivative_of("boxes_overlap_bev", reads_inputs=False)
def _boxes_overlap_bev(arguments: dict[str, Any], needed: set[str], grad: Tensor) -> Gradients:
    raise NotImplementedError("boxes_overlap_bev is not differentiable: detach the boxes")
