"""Derivatives of the point-cloud operators."""

from bevops.torch.gradients.formula import without_derivative

without_derivative("radius", "radius_padded")
