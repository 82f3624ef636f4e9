"""Non-maximum suppression that takes any boxes and threshold, as other libraries' does."""

import contextlib
from typing import Any

from torch import Tensor

import bevops
from bevops.torch import recording


def check_one_for_each(name: str, argument: str, values: Tensor | None, boxes: Tensor) -> None:
    if values is not None and (values.shape != boxes.shape[:1] or values.device != boxes.device):
        raise ValueError(
            f"{name}: {argument} must have shape [{len(boxes)}] and be on {boxes.device}, "
            f"got {list(values.shape)} on {values.device}"
        )


def suppress(
    boxes: Tensor,
    scores: Tensor,
    threshold: float,
    labels: Tensor | None = None,
    *,
    above: float | None = None,
    **options: Any,
) -> Tensor:
    """`bevops.nms_bev` without boxes that are not finite, or whose score is NaN or not `above`."""
    check_one_for_each("nms", "scores", scores, boxes)
    check_one_for_each("nms", "labels", labels, boxes)
    boxes, scores = boxes.detach(), scores.detach()
    labels = None if labels is None else labels.long()
    if above is None and not recording.is_under_way():
        # Usually the operator takes everything as it is, and sifting would cost more than it does.
        with contextlib.suppress(ValueError):
            return bevops.nms_bev(boxes, scores, float(threshold), labels=labels, **options)
    is_wanted = scores == scores if above is None else scores > above
    # A sum of zeros is NaN if any column is not finite, and is quicker than `all`.
    rows = (((boxes * 0).sum(1) == 0) & is_wanted).nonzero()[:, 0]
    boxes = boxes.index_select(0, rows)
    if threshold < 0:
        # Even boxes that are apart suppress each other, as equal boxes do at a threshold of 0.
        equal = [0, 0, 1, 1] if boxes.shape[1] == 4 else [1] * boxes.shape[1]
        boxes, threshold = boxes.new_tensor(equal).expand_as(boxes), 0
    keep = bevops.nms_bev(
        boxes,
        scores.index_select(0, rows),
        min(float(threshold), 1.0),
        labels=None if labels is None else labels.index_select(0, rows),
        **options,
    )
    return rows.index_select(0, keep)
