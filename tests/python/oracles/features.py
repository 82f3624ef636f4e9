import numpy as np
import torch
from torch.nn import functional

grid_sample = functional.grid_sample


def geometric_kernel_attention(value, shapes, starts, locations, weights):
    batch, queries, heads = weights.shape[:3]
    total = value.new_zeros(batch, queries, heads, value.shape[3])
    b, h = torch.arange(batch).view(-1, 1, 1, 1), torch.arange(heads).view(-1, 1)
    for level, ((height, width), start) in enumerate(
        zip(shapes.tolist(), starts.tolist(), strict=True)
    ):
        x, y = locations[:, :, :, level].double().trunc().unbind(-1)
        key = (start + y.clamp(0, height - 1) * width + x.clamp(0, width - 1)).long()
        total = total + (value[b, key, h] * weights[:, :, :, level, :, None]).sum(3)
    return total.flatten(2)


def la_preprocess(query, key, value, align_len=256, dtype=torch.float16):
    return tuple(
        functional.pad(t.to(dtype).transpose(1, 2), (0, 0, 0, -t.shape[1] % align_len)).contiguous()
        for t in (query, key, value)
    )


def _sample_level(features, height, width, start, locations):
    """Features [N,K,C] at locations [N,Q,P,2], as [N,C,Q,P]."""
    image = (
        features[:, start : start + height * width].transpose(1, 2).unflatten(2, (height, width))
    )
    return functional.grid_sample(image, 2 * locations - 1, align_corners=False)


def ms_deform_attn(value, shapes, starts, locations, weights):
    value, locations, each = (t.transpose(1, 2).flatten(0, 1) for t in (value, locations, weights))
    total = sum(
        (_sample_level(value, *shape, start, locations[:, :, level]) * each[:, None, :, level]).sum(
            3
        )
        for level, (shape, start) in enumerate(zip(shapes.tolist(), starts.tolist(), strict=True))
    )
    return total.unflatten(0, weights.shape[:3:2]).flatten(1, 2).transpose(1, 2)


def deformable_aggregation(features, shapes, starts, locations, weights):
    in_view = ((locations > 0) & (locations < 1)).all(-1)
    weights = weights.where(in_view[..., None, None], 0)
    weights = weights.repeat_interleave(features.shape[2] // weights.shape[5], 5).movedim(5, 1)
    total = sum(
        _sample_level(features, *shapes[camera, level].tolist(), start, locations[:, :, :, camera])
        * weights[..., camera, level]
        for (camera, level), start in np.ndenumerate(starts.numpy())
    )
    return total.sum(3).transpose(1, 2)


def bev_pool(depth, features, ranks_depth, ranks_feat, ranks_bev, shape):
    rows = features.flatten(0, 3)[ranks_feat]
    if depth is not None:
        rows = rows * depth.flatten()[ranks_depth, None]
    return (
        rows.new_zeros(shape).flatten(0, 3).index_add(0, ranks_bev, rows).view(shape).movedim(4, 1)
    )
