from functools import partial

from bevops.check.cases.case import OperatorCase, other_kernels
from bevops.check.cases.sampling.common import attention_inputs

_KERNEL_ATTENTION = OperatorCase(
    "geometric_kernel_attention",
    partial(attention_inputs, reach=(-1, 4)),
    features=(0, 4),
    differentiable=(0, 4),
    narrowed_by_autocast=(0,),
    twice_differentiable=True,
    large_size=700,
)

CASES = {
    "geometric_kernel_attention": _KERNEL_ATTENTION,
    "geometric_kernel_attention packed": other_kernels(_KERNEL_ATTENTION, channels=16),
}
