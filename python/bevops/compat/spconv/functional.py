"""Sums of sparse tensors whose sites differ."""

import torch

from bevops.compat.spconv.core import SparseConvTensor

__all__ = ["sparse_add", "sparse_add_hash_based"]


def sparse_add(*tens: SparseConvTensor) -> SparseConvTensor:
    """The sum at every site of any of them. If one has all the sites, its rows and keys stay."""
    sizes = [(int(each.batch_size), *each.spatial_shape, each.features.shape[1]) for each in tens]
    if len(set(sizes)) != 1:
        raise ValueError(f"sparse_add: the tensors must have one dense shape, got {sizes}")
    sites, rows = torch.cat([each.indices for each in tens]).unique(dim=0, return_inverse=True)
    addends = torch.cat([each.features for each in tens])
    total = addends.new_zeros(len(sites), addends.shape[1]).index_add(0, rows, addends)
    for each, own in zip(tens, rows.split([len(each.indices) for each in tens]), strict=True):
        if len(own) == len(sites) == len(own.unique()):
            return each.replace_feature(total[own])
    return tens[0].at_sites(total, sites, tens[0].spatial_shape, {})


sparse_add_hash_based = sparse_add
