"""The gradient of la_preprocess: a slice, a transposition and a cast."""

from typing import Any

from torch import Tensor

from bevops.torch.gradients.formula import (
    Gradients,
    derivative_of,
)


@derivative_of("la_preprocess", reads=())
def _la_preprocess(arguments: dict[str, Any], needed: set[str], *grads: Tensor | None) -> Gradients:
    return {
        key: grad[:, :, : arguments[key].shape[1]].transpose(1, 2).to(arguments[key].dtype)
        for key, grad in zip(("query", "key", "value"), grads, strict=True)
        if grad is not None and key in needed
    }
