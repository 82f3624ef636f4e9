import oracles
import torch

from operator_cases.case import OperatorCase


def _point_inputs(n):
    return [torch.randint(0, 40, (count, 2)) / 16 for count in (n + 30, n)]


def _padded_oracle(x, y, r, max_num_neighbors):
    edges = oracles.radius(x, y, r, max_num_neighbors=max_num_neighbors)
    counts = torch.bincount(edges[0], minlength=len(y))
    used = torch.arange(max_num_neighbors) < counts[:, None]
    return torch.full(used.shape, -1).masked_scatter(used, edges[1]), counts


CASES = {
    "radius": OperatorCase("radius", _point_inputs, oracles.radius, {"r": 0.5}, fixed_size=False),
    "radius_padded": OperatorCase(
        "radius_padded", _point_inputs, _padded_oracle, {"r": 0.5, "max_num_neighbors": 3}
    ),
}
