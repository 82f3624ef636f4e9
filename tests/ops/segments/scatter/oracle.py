import torch


def _reduced(values, members, reduce):
    """One group's result, and the rows that it came from."""
    rows = values[members]
    if reduce in ("min", "max"):
        # NumPy takes the first NaN, or else the first extreme.
        chosen = torch.as_tensor(getattr(rows.detach().numpy(), f"arg{reduce}")(0))
        return rows.gather(0, chosen[None])[0], members[chosen]
    total = rows.sum(0, dtype=rows.dtype)
    if reduce == "mean":
        total = total / len(rows) if rows.is_floating_point() else total // len(rows)
    return total, -1


def _by_groups(values, groups, size, reduce, return_indices):
    # The sum of no rows is 0, and keeps even an empty result in the graph.
    result = values[:0].sum(0, dtype=values.dtype).expand(size, *values.shape[1:]).clone()
    indices = torch.full(result.shape, -1)
    for group, members in groups:
        if len(members):
            result[group], indices[group] = _reduced(values, members, reduce)
    return (result, indices) if return_indices else result


def _groups_of(index):
    return [(group, (index == group).nonzero()[:, 0]) for group in index.unique().tolist()]


def scatter(values, index, reduce="sum", size=None, return_indices=False):
    size = max(index.tolist(), default=-1) + 1 if size is None else size
    return _by_groups(values, _groups_of(index), size, reduce, return_indices)


def segment(values, ptr, reduce="sum", return_indices=False):
    groups = enumerate(map(torch.arange, ptr[:-1].tolist(), ptr[1:].tolist()))
    return _by_groups(values, groups, len(ptr) - 1, reduce, return_indices)


def scatter_softmax(values, index, size=None):
    result = values.clone()
    for _, members in _groups_of(index):
        result[members] = values[members].softmax(0)
    return result
