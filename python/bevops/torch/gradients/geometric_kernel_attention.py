"""The second derivatives of geometric_kernel_attention."""

from bevops.torch.gradients.formula import linear_in_each

linear_in_each("geometric_kernel_attention")
