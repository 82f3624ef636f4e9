from functools import partial

import oracles
import torch

from operator_cases.case import OperatorCase


def _attention_inputs(n):
    locations = 5 * torch.rand(2, n, 3, 2, 4, 2) - 1
    levels = [torch.tensor([[3, 4], [2, 1]]), torch.tensor([0, 12])]
    return [torch.randn(2, 14, 3, 5), *levels, locations, torch.randn(locations.shape[:-1])]


def _deformable_inputs(n):
    value, *levels, locations, weights = _attention_inputs(n)
    return [value, *levels, locations / 3, weights]


def _aggregation_inputs(n):
    levels = [torch.tensor([[[3, 4], [1, 1]], [[2, 3], [2, 1]]]), torch.tensor([[0, 12], [13, 19]])]
    return [
        torch.randn(2, 21, 15),
        *levels,
        1.4 * torch.rand(2, n, 3, 2, 2) - 0.2,
        torch.randn(2, n, 3, 2, 2, 3),
    ]


def _pooling_inputs(n):
    ranks = [torch.randint(limit, (7 * n,)) for limit in (252, 84, 60)]
    return [torch.rand(2, 3, 3, 2, 7), torch.randn(2, 3, 2, 7, 5), *ranks]


def _deformable_case(name, make):
    return OperatorCase(
        name,
        make,
        getattr(oracles, name),
        features=(0, 4),
        differentiable=(0, 3, 4),
        narrowed_by_autocast=(0,),
    )


def _sampling_case(name, arrange, **options):
    def make(n):
        return [arrange(torch.randn(2, 3, 4, 6)), 2.4 * torch.rand(2, n, 3, 2) - 1.2]

    oracle = partial(oracles.grid_sample, align_corners=False)
    return OperatorCase(
        name, make, oracle, options, features=(0,), differentiable=(0, 1), twice_differentiable=True
    )


CASES = {
    "grid_sample": _sampling_case("grid_sample", torch.clone),
    "grid_sample channels-last": _sampling_case(
        "grid_sample",
        partial(torch.clone, memory_format=torch.channels_last),
        mode="bicubic",
        padding_mode="border",
    ),
    "geometric_kernel_attention": OperatorCase(
        "geometric_kernel_attention",
        _attention_inputs,
        oracles.geometric_kernel_attention,
        features=(0, 4),
        differentiable=(0, 4),
        narrowed_by_autocast=(0,),
        twice_differentiable=True,
    ),
    "ms_deform_attn": _deformable_case("ms_deform_attn", _deformable_inputs),
    "deformable_aggregation": _deformable_case("deformable_aggregation", _aggregation_inputs),
    "bev_pool": OperatorCase(
        "bev_pool",
        _pooling_inputs,
        oracles.bev_pool,
        {"shape": (2, 2, 3, 5, 5)},
        features=(0, 1),
        differentiable=(0, 1),
        narrowed_by_autocast=(1,),
        twice_differentiable=True,
    ),
    "la_preprocess": OperatorCase(
        "la_preprocess",
        lambda n: [
            torch.randn(2, length, heads, 6) for length, heads in ((n, 4), (2 * n, 3), (2 * n, 3))
        ],
        oracles.la_preprocess,
        {"align_len": 4},
        features=(0, 1, 2),
        differentiable=(0, 1, 2),
        takes_float64=False,
    ),
}
