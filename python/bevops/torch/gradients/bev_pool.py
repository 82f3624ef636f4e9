"""The second derivatives of bev_pool."""

from bevops.torch.gradients.formula import linear_in_each

linear_in_each("bev_pool")
