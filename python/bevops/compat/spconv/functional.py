"""Sums of sparse tensors whose sites differ."""

import torch

import bevops
from bevops.compat.spconv.core import SparseConvTensor
from bevops.torch import recording

__all__ = ["sparse_add", "sparse_add_hash_based"]


def sparse_add(*tens: SparseConvTensor) -> SparseConvTensor:
    """The sum at every site of any of them. If one has all the sites, its rows and keys stay."""
    sizes = [(int(each.batch_size), *each.spatial_shape, each.features.shape[1]) for each in tens]
    if len(set(sizes)) != 1:
        raise ValueError(f"sparse_add: the tensors must have one dense shape, got {sizes}")
    indices = torch.cat([each.indices for each in tens])
    addends = torch.cat([each.features for each in tens])
    if recording.is_under_way():
        # Only the data could tell whether one has all the sites, so the rows are always sorted.
        shape = tens[0].spatial_shape
        sites, _, table = bevops.sparse_neighbors(indices, shape, 1, kind="regular")
        return tens[0].at_sites(bevops.sparse_pool(addends, table, "sum"), sites, shape, {})
    sites, rows = indices.unique(dim=0, return_inverse=True)
    total = addends.new_zeros(len(sites), addends.shape[1]).index_add(0, rows, addends)
    for each, own in zip(tens, rows.split([len(each.indices) for each in tens]), strict=True):
        if len(own) == len(sites) == len(own.unique()):
            return each.replace_feature(total[own])
    return tens[0].at_sites(total, sites, tens[0].spatial_shape, {})


sparse_add_hash_based = sparse_add
