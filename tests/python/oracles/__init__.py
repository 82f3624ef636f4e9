"""The operators by other means: Shapely, brute force and PyTorch. They take CPU tensors."""

from oracles.boxes import *
from oracles.features import *
from oracles.points import *
