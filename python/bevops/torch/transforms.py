"""`torch.func` under `torch.compile`."""

from typing import Any

import torch

from bevops.torch.dispatch import TRANSFORMABLE


def apply(form: str, *arguments: Any) -> Any:
    return TRANSFORMABLE[form].apply(*arguments)


# The compiler's front end misreads an autograd.Function under a transform. Its back end runs one.
torch.compiler.allow_in_graph(apply)
