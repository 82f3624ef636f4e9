"""The first and second derivatives of roi_align and roi_align_rotated."""

from typing import Any

from torch import Tensor

from bevops.torch.gradients.formula import Gradients, again, derivative_of, gradients_of


def _register(name: str) -> None:
    def refuse_boxes(needed: set[str]) -> None:
        if "boxes" in needed:
            raise NotImplementedError(f"{name}: boxes have no gradient, so detach them")

    @derivative_of(name)
    def first(arguments: dict[str, Any], needed: set[str], grad: Tensor) -> Gradients:
        refuse_boxes(needed)
        return gradients_of(name, arguments, needed, grad=grad)

    @derivative_of(f"{name}_backward", reads=("boxes",))
    def second(arguments: dict[str, Any], needed: set[str], direction: Tensor) -> Gradients:
        refuse_boxes(needed)
        if "grad" not in needed or not arguments["input_grad"]:
            return {}
        return {"grad": again(name, arguments, input=direction).to(arguments["grad"].dtype)}


_register("roi_align")
_register("roi_align_rotated")
