"""The package's cases, each with its oracle. Every shared test runs on every one."""

import torch
from bevops.check import cases
from bevops.check.cases.case import OperatorCase
from bevops.check.results import as_tuple
from bevops.check.sample import Sample
from bevops.check.with_torch import tensors_of

from tests.support import oracles


class CaseWithOracle(OperatorCase):
    def expected(self, *inputs):
        widen = torch.Tensor.double if self.takes_float64 else torch.Tensor.clone
        inputs = [t.resolve_neg() for t in inputs]  # PyTorch's own indexing misreads such views
        return self.apply(
            getattr(oracles, self.name),
            *(widen(t.cpu()) if t.is_floating_point() else t.cpu() for t in inputs),
        )

    def inputs(self, device, n=5, dtype=torch.float32, requires_grad=False):
        seed = int(torch.randint(2**31, ()))
        tensors = tensors_of(Sample(self, str(dtype).removeprefix("torch."), n, seed), device)
        return tensors if requires_grad else [t.detach() for t in tensors]

    def loss_of_one_input(self, device):
        """The first differentiable input, and a number as a function of it."""
        inputs, place = self.inputs(device), self.differentiable[0]

        def loss(tensor):
            results = self(*inputs[:place], tensor, *inputs[place + 1 :])
            return as_tuple(results)[0].float().square().sum()

        return inputs[place], loss


CASES = {label: CaseWithOracle(**vars(case)) for label, case in cases.CASES.items()}
