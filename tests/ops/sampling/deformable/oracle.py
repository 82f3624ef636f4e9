import numpy as np
from torch.nn import functional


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
