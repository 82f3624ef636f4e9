"""DSVT's modules, beside those of OpenPCDet."""

import torch
from torch import Tensor

from bevops.compat.extensions.boxes import CORNER_KERNELS
from bevops.compat.extensions.calls import Kernels, fill


def _rank_in_group(group_inds: Tensor, out_inds: Tensor) -> None:
    """In the order of the rows, where the compiled kernel's threads race."""
    groups, order = group_inds.sort(stable=True)
    ranks = torch.arange(len(groups), device=groups.device) - torch.searchsorted(groups, groups)
    fill(out_inds, torch.empty_like(ranks).scatter_(0, order, ranks))


ingroup_inds_cuda: Kernels = {"forward": _rank_in_group}
ioubev_nms_cuda = CORNER_KERNELS
