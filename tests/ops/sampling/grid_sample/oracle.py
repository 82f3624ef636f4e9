from functools import partial

from torch.nn import functional

grid_sample = partial(functional.grid_sample, align_corners=False)
