"""MapTR's module. `im2col_step` is ignored, so any batch size works."""

from torch import Tensor

import bevops
from bevops.compat.extensions.calls import Kernels


def _attend(
    value: Tensor, shapes: Tensor, starts: Tensor, locations: Tensor, weights: Tensor, step: int
) -> Tensor:
    return bevops.geometric_kernel_attention(value, shapes, starts, locations, weights)


def _attend_backward(
    value: Tensor,
    shapes: Tensor,
    starts: Tensor,
    locations: Tensor,
    weights: Tensor,
    grad: Tensor,
    step: int,
) -> list[Tensor]:
    inputs = value, shapes, starts, locations, weights
    return list(bevops.geometric_kernel_attention_backward(grad, *inputs))


GeometricKernelAttention: Kernels = {
    "geometric_kernel_attn_cuda_forward": _attend,
    "geometric_kernel_attn_cuda_backward": _attend_backward,
}
