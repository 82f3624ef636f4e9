"""The first and second derivatives of roi_align and roi_align_rotated."""

from typing import Any

from torch import Tensor

from bevops.torch.gradients.formula import Gradients, again, derivative_of, gradients_of


def _like(image: Any, grad: Tensor) -> Tensor:
    """One pixel that stands for the images, with their shape, type and memory format."""
    channels_last = isinstance(image.strides[1], int) and image.strides[1] == 1
    pixel = grad.new_zeros(image.shape[1] if channels_last else 1, dtype=image.dtype)
    return pixel[:, None, None].expand(image.shape)


def _register(name: str) -> None:
    def refuse_boxes(needed: set[str]) -> None:
        if "boxes" in needed:
            raise NotImplementedError(f"{name}: boxes have no gradient, so detach them")

    @derivative_of(name, reads=("boxes",))
    def first(arguments: dict[str, Any], needed: set[str], grad: Tensor) -> Gradients:
        refuse_boxes(needed)
        return gradients_of(
            name, arguments, needed, grad=grad, input=_like(arguments["input"], grad)
        )

    @derivative_of(f"{name}_backward", reads=("boxes",))
    def second(arguments: dict[str, Any], needed: set[str], direction: Tensor) -> Gradients:
        refuse_boxes(needed)
        if "grad" not in needed or not arguments["input_grad"]:
            return {}
        return {"grad": again(name, arguments, input=direction).to(arguments["grad"].dtype)}


_register("roi_align")
_register("roi_align_rotated")
