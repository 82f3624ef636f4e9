"""Deformable DETR's function, against the repository's own in PyTorch. From models/ops/."""

import torch
from functions.ms_deform_attn_func import MSDeformAttnFunction, ms_deform_attn_core_pytorch

shapes, starts = torch.tensor([[5, 4], [2, 3]]), torch.tensor([0, 20])
sizes = (3, 26, 2, 5), (3, 7, 2, 2, 4, 2), (3, 7, 2, 2, 4)
value, *others = inputs = [torch.rand(size).double().requires_grad_() for size in sizes]
grad = torch.randn(3, 7, 10).double()
actual, expected = (
    (result, *torch.autograd.grad(result, inputs, grad))
    for result in (
        MSDeformAttnFunction.apply(value, shapes, starts, *others, 2),
        ms_deform_attn_core_pytorch(value, shapes, *others),
    )
)
torch.testing.assert_close(actual, expected)
print("agrees")
