from collections.abc import Callable
from dataclasses import dataclass, field

import bevops
import torch


@dataclass
class OperatorCase:
    name: str
    # From a size n, on the CPU. Floating-point inputs are float32.
    make: Callable[[int], list[torch.Tensor]]
    oracle: Callable
    options: dict = field(default_factory=dict)
    features: tuple[int, ...] = ()  # the inputs that may be half
    differentiable: tuple[int, ...] = ()
    twice_differentiable: bool = False
    takes_float64: bool = True
    fixed_size: bool = True
    narrowed_by_autocast: tuple[int, ...] = ()

    def __call__(self, *inputs):
        return getattr(bevops, self.name)(*inputs, **self.options)

    def expected(self, *inputs):
        widen = torch.Tensor.double if self.takes_float64 else torch.Tensor.clone
        inputs = [t.resolve_neg() for t in inputs]  # PyTorch's own indexing misreads such views
        return self.oracle(
            *(widen(t.cpu()) if t.is_floating_point() else t.cpu() for t in inputs), **self.options
        )

    def inputs(self, device, n=5, dtype=torch.float32, requires_grad=False):
        tensors = []
        for i, tensor in enumerate(self.make(n)):
            if i in self.features or (dtype == torch.float64 and tensor.is_floating_point()):
                tensor = tensor.to(dtype)
            tensors.append(
                tensor.to(device).requires_grad_(requires_grad and i in self.differentiable)
            )
        return tensors
