"""Registers the operators with PyTorch, as `torch.ops.bevops.*`.

The first call with a tensor imports this. Import it yourself before loading an exported program.
"""

from bevops.torch import gradients, registration

__all__ = ["gradients", "registration"]
