import torch


def voxel_reduce(features, coords, reduce="max", return_inverse=False):
    """Differentiable, with the gradient of a maximum at the first of the tied."""
    members = {}
    for index, cell in enumerate(map(tuple, coords.tolist())):
        if min(cell) >= 0:
            members.setdefault(cell, []).append(index)
    cells = sorted(members)
    inverse = torch.full((len(coords),), -1)
    rows = [features[:0]]
    for voxel, cell in enumerate(cells):
        inverse[members[cell]] = voxel
        group = features[members[cell]]
        if reduce == "max":
            rows.append(group.gather(0, torch.from_numpy(group.detach().numpy().argmax(0)[None])))
        else:
            rows.append(getattr(group, reduce)(0, keepdim=True))
    found = torch.tensor(cells, dtype=coords.dtype).view(-1, coords.shape[1])
    return (torch.cat(rows), found, inverse)[: 2 + return_inverse]
