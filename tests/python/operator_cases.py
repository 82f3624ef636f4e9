"""The package's cases, each with its oracle. Every shared test runs on every one."""

from functools import partial

import oracles
import torch
from bevops.check import cases
from bevops.check.cases.case import OperatorCase
from bevops.check.sample import Sample
from bevops.check.with_torch import tensors_of


def _radius_padded(x, y, r, max_num_neighbors, **options):
    edges = oracles.radius(x, y, r, max_num_neighbors=max_num_neighbors, **options)
    counts = torch.bincount(edges[0], minlength=len(y))
    used = torch.arange(max_num_neighbors) < counts[:, None]
    return torch.full(used.shape, -1).masked_scatter(used, edges[1]), counts


# The oracles that are not the function of the operator's name, with its arguments.
_ADAPTED = {
    "bev_pool": lambda *inputs, shape, sorted=False: oracles.bev_pool(*inputs, shape),
    "grid_sample": partial(oracles.grid_sample, align_corners=False),
    "radius_padded": _radius_padded,
}


class CaseWithOracle(OperatorCase):
    def expected(self, *inputs):
        widen = torch.Tensor.double if self.takes_float64 else torch.Tensor.clone
        inputs = [t.resolve_neg() for t in inputs]  # PyTorch's own indexing misreads such views
        return self.apply(
            _ADAPTED.get(self.name) or getattr(oracles, self.name),
            *(widen(t.cpu()) if t.is_floating_point() else t.cpu() for t in inputs),
        )

    def inputs(self, device, n=5, dtype=torch.float32, requires_grad=False):
        seed = int(torch.randint(2**31, ()))
        tensors = tensors_of(Sample(self, str(dtype).removeprefix("torch."), n, seed), device)
        return tensors if requires_grad else [t.detach() for t in tensors]


CASES = {label: CaseWithOracle(**vars(case)) for label, case in cases.CASES.items()}
