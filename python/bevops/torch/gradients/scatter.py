"""The first and second derivatives of scatter and segment, and the first of scatter_softmax."""

from typing import Any

import torch
from torch import Tensor

from bevops.torch.gradients.formula import Gradients, again, derivative_of


def _is_extreme(arguments: dict[str, Any]) -> bool:
    return arguments["reduce"] in ("min", "max")


def _register(name: str, groups: str) -> None:
    def reads(arguments: dict[str, Any]) -> tuple[str, ...]:
        """The values are kept alive only if nothing else tells which rows won."""
        if arguments["return_indices"]:
            return ("indices",)
        return (groups, "values") if _is_extreme(arguments) else (groups,)

    @derivative_of(name, reads=reads)
    def first(arguments: dict[str, Any], needed: set[str], grad: Tensor, *_: Any) -> Gradients:
        values = arguments["values"]
        if arguments["return_indices"]:
            # Row 0 takes the empty groups.
            zeros = grad.new_zeros(()).expand(values.shape[0] + 1, *values.shape[1:])
            return {"values": zeros.scatter(0, arguments["indices"] + 1, grad)[1:]}
        if not _is_extreme(arguments):
            values = grad.new_zeros((), dtype=values.dtype).expand(values.shape)
        return {"values": again(f"{name}_backward", arguments, grad=grad, values=values)}

    # The backward pass is linear in `grad`, and piecewise constant in the values.
    @derivative_of(f"{name}_backward")
    def second(arguments: dict[str, Any], needed: set[str], direction: Tensor) -> Gradients:
        if "grad" not in needed or not arguments["values_grad"]:
            return {}
        grad, reduce = arguments["grad"], arguments["reduce"]
        if _is_extreme(arguments):
            won = again(f"{name}_backward", arguments, grad=torch.ones_like(grad)) != 0
            direction, reduce = direction.where(won, 0), "sum"
        totals = again(name, arguments, values=direction, reduce=reduce, size=grad.shape[0])[0]
        return {"grad": totals.to(grad.dtype)}


_register("scatter", "index")
_register("segment", "ptr")


@derivative_of("scatter_softmax", reads=("output", "index"))
def _scatter_softmax(arguments: dict[str, Any], needed: set[str], grad: Tensor) -> Gradients:
    return {"values": again("scatter_softmax_backward", arguments, grad=grad)}
