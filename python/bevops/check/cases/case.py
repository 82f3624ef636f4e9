from collections.abc import Callable
from dataclasses import dataclass, field, replace
from functools import partial
from inspect import signature
from typing import Any

import bevops
from bevops.check.cases.draw import Arrays, Draw


@dataclass(frozen=True)
class OperatorCase:
    name: str
    make: Callable[[Draw, int], Arrays]  # inputs whose shapes follow from a size alone
    options: dict[str, Any] = field(default_factory=dict)
    keywords: tuple[str, ...] = ()  # the names of the last inputs, if they go by name
    features: tuple[int, ...] = ()  # the inputs that may be half
    differentiable: tuple[int, ...] = ()
    twice_differentiable: bool = False
    takes_float64: bool = True
    fixed_size: bool = True
    waits: bool = False  # for the device, although its result has a fixed size
    narrowed_by_autocast: tuple[int, ...] = ()
    large_size: int = 2000  # reaches the kernels that small calls skip
    only_other_kernels: bool = False  # to PyTorch it is the same call as another case

    def __call__(self, *inputs: Any) -> Any:
        return self.apply(getattr(bevops, self.name), *inputs)

    def apply(self, function: Callable[..., Any], *inputs: Any) -> Any:
        count = len(inputs) - len(self.keywords)
        named = {keyword: inputs[count + i] for i, keyword in enumerate(self.keywords)}
        return function(*inputs[:count], **named, **self.options)

    def input_names(self, count: int) -> list[str]:
        positional = list(signature(getattr(bevops, self.name)).parameters)
        return [*positional[: count - len(self.keywords)], *self.keywords]

    def fits_a_graph(self) -> bool:
        return self.fixed_size and not self.waits

    def dtypes(self) -> list[str]:
        halves = ["float16", "bfloat16"] if self.features else []
        return ["float32", *(["float64"] if self.takes_float64 else []), *halves]

    def input_dtypes(self, arrays: Arrays, dtype: str) -> list[str]:
        """Coordinates stay float32 beside half features."""
        return [
            dtype
            if i in self.features or (dtype == "float64" and array.dtype.kind == "f")
            else array.dtype.name
            for i, array in enumerate(arrays)
        ]


def other_kernels(case: OperatorCase, options: Any = None, **shapes: Any) -> OperatorCase:
    """The same call on other `shapes`, which are arguments of its `make`."""
    make = partial(case.make, **shapes)
    return replace(case, make=make, options=options or case.options, only_other_kernels=True)
