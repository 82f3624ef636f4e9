import itertools
from collections import defaultdict

import numpy as np
import torch

from tests.ops.padding import padded


def sparse_neighbors(
    coords,
    shape,
    kernel_size,
    kind="submanifold",
    stride=1,
    padding=0,
    dilation=1,
    output_padding=0,
):
    """By a dictionary of sites."""
    kernel, stride, padding, dilation = (
        np.broadcast_to(each, len(shape)) for each in (kernel_size, stride, padding, dilation)
    )
    if kind == "submanifold":
        stride, padding = stride * 0 + 1, kernel // 2 * dilation
    offsets = [np.array(tap) * dilation - padding for tap in itertools.product(*map(range, kernel))]
    span = dilation * (kernel - 1) + 1 - 2 * padding
    limit = {
        "submanifold": shape,
        "regular": (np.array(shape) - span) // stride + 1,
        "transposed": (np.array(shape) - 1) * stride + span + output_padding,
    }[kind]
    reads = defaultdict(lambda: [[] for _ in offsets])
    for row, (scene, *site) in enumerate(coords.tolist()):
        for tap, offset in enumerate(offsets):
            target, rest = np.divmod(site - offset, stride)
            if kind == "transposed":
                target, rest = site * stride + offset, rest * 0
            if not rest.any() and ((target >= 0) & (target < limit)).all():
                reads[(scene, *target.tolist())][tap].append(row)

    sites, repeats = coords.tolist(), 1
    if kind != "submanifold":
        repeats = max(map(sites.count, sites), default=1)
        sites = sorted(reads)
    table = torch.full((len(sites), repeats, len(offsets)), -1)
    for row, site in enumerate(sites):
        for tap, rows in enumerate(reads[tuple(site)]):
            table[row, : len(rows), tap] = torch.tensor(rows[:repeats])
        if kind == "submanifold":
            table[row, 0, np.ravel_multi_index(kernel // 2, kernel)] = row
    return coords.new_tensor(sites).view(-1, coords.shape[1]), table.flatten(1)


def sparse_neighbors_padded(
    coords, shape, kernel_size, max_rows=None, kind="submanifold", **options
):
    real = (coords[:, 0] != -1).nonzero()[:, 0]
    sites, table = sparse_neighbors(coords[real], shape, kernel_size, kind, **options)
    table = padded(real, len(real) + 1, -1)[table]
    if kind == "submanifold":
        found = (
            padded(each[:0], len(coords), -1).index_copy(0, real, each) for each in (sites, table)
        )
        return *found, torch.tensor(len(real))
    count = torch.tensor(min(len(sites), max_rows))
    return padded(sites, max_rows, -1), padded(table, max_rows, -1), count


def sparse_conv(features, weight, neighbors, bias=None, inverse_rows=None):
    weight = weight.flatten(1, -2)
    rows, columns = (neighbors >= 0).nonzero().unbind(1)
    targets, sources, count = rows, neighbors[rows, columns], len(neighbors)
    if inverse_rows is not None:
        targets, sources, count = sources, targets, inverse_rows
    products = torch.einsum("nc,okc->nko", features, weight)[sources, columns % weight.shape[1]]
    result = products.new_zeros(count, len(weight)).index_add(0, targets, products)
    return result if bias is None else result + bias


def sparse_pool(features, neighbors, reduce="max"):
    present = (neighbors >= 0)[..., None]
    values = torch.cat([features, features.new_zeros(1, features.shape[1])])[neighbors]
    if reduce == "max":
        return values.gather(1, values.where(present, -torch.inf).argmax(1, keepdim=True))[:, 0]
    return values.sum(1) / (present.sum(1).clamp(min=1) if reduce == "mean" else 1)
