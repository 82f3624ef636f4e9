"""The second derivatives of geometric_kernel_attention."""

from typing import Any

import torch
from torch import Tensor

from bevops.torch.gradients.formula import Gradients, again, along_linear_input, derivative_of, gradients_of, linear_in_each, total_of
from bevops.torch.inference import keep_inside

linear_in_each("geometric_kernel_attention")
