"""The second derivatives of bev_pool."""

from typing import Any

import torch
from torch import Tensor

from bevops.torch.gradients.formula import Gradients, again, along_linear_input, derivative_of, gradients_of, linear_in_each, total_of
from bevops.torch.inference import keep_inside

linear_in_each("bev_pool")
