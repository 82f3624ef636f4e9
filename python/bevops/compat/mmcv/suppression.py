"""mmcv's non-maximum suppression. A box that is not finite, or whose score is NaN, is dropped."""

import torch
from torch import Tensor
from torch.nn.functional import pad

import bevops
from bevops.compat._boxes import box_rows
from bevops.compat._errors import own_errors

__all__ = ["nms3d", "nms3d_normal", "nms_rotated"]

_FOOTPRINT = [0, 1, 3, 4, 6]


def _check_one_for_each(name: str, argument: str, values: Tensor | None, boxes: Tensor) -> None:
    if values is not None and (values.shape != boxes.shape[:1] or values.device != boxes.device):
        raise ValueError(
            f"{name}: {argument} must have shape [{len(boxes)}] and be on {boxes.device}, "
            f"got {list(values.shape)} on {values.device}"
        )


def _suppress(
    name: str,
    boxes: Tensor,
    scores: Tensor,
    threshold: float,
    labels: Tensor | None = None,
    clockwise: bool = True,
) -> Tensor:
    _check_one_for_each(name, "scores", scores, boxes)
    _check_one_for_each(name, "labels", labels, boxes)
    rows = (boxes.isfinite().all(1) & ~scores.isnan()).nonzero()[:, 0]
    boxes = boxes[rows]
    if threshold < 0:
        # Even boxes that are apart suppress each other, as equal boxes do at a threshold of 0.
        boxes, threshold = torch.ones_like(boxes), 0
    keep = bevops.nms_bev(
        boxes,
        scores[rows],
        min(float(threshold), 1.0),
        labels=None if labels is None else labels[rows].long(),
        clockwise=bool(clockwise),
    )
    return rows[keep]


@own_errors(boxes="dets")
def nms_rotated(
    dets: Tensor,
    scores: Tensor,
    iou_threshold: float,
    labels: Tensor | None = None,
    clockwise: bool = True,
) -> tuple[Tensor, Tensor]:
    """Returns the kept rows of `dets [N,5+]` with their scores after them, and their indices."""
    dets = box_rows("nms_rotated", "dets", dets, 5, or_more=True)
    keep = _suppress("nms_rotated", dets[:, :5], scores, iou_threshold, labels, clockwise)
    return torch.cat([dets[keep], scores[keep, None]], 1), keep


@own_errors()
def nms3d(boxes: Tensor, scores: Tensor, iou_threshold: float) -> Tensor:
    """The indices of the kept 7-column boxes. Despite the name, heights are ignored."""
    boxes = box_rows("nms3d", "boxes", boxes, 7)
    # A box whose height is not finite is dropped too.
    footprints = boxes[:, _FOOTPRINT].where(boxes.isfinite().all(1, keepdim=True), torch.nan)
    return _suppress("nms3d", footprints, scores, iou_threshold)


@own_errors()
def nms3d_normal(boxes: Tensor, scores: Tensor, iou_threshold: float) -> Tensor:
    """`nms3d` with every heading taken as 0."""
    boxes = box_rows("nms3d_normal", "boxes", boxes, 7)
    return nms3d(pad(boxes[:, :-1], (0, 1)), scores, iou_threshold)
