"""mmcv's non-maximum suppression. A box that is not finite, or whose score is NaN, is dropped."""

import sys
from collections.abc import Callable, Mapping
from typing import Any

import numpy as np
import torch
from torch import Tensor
from torch.nn.functional import pad

from bevops._arrays import Array
from bevops.compat._boxes import box_rows
from bevops.compat._errors import own_errors
from bevops.compat._exporters import is_onnx_export
from bevops.compat._originals import or_original
from bevops.compat._suppression import check_one_for_each, suppress
from bevops.compat._upright import upright_boxes
from bevops.compat.mmcv.boxes import check_offset
from bevops.compat.mmcv.old_names import also_named

__all__ = [
    "batched_nms",
    "nms",
    "nms3d",
    "nms3d_normal",
    "nms_bev",
    "nms_normal_bev",
    "nms_rotated",
]

_FOOTPRINT = [0, 1, 3, 4, 6]
_SETTINGS = {"offset", "score_threshold", "max_num"}


def _best_first(scores: Tensor) -> Tensor:
    # The ONNX exporter refuses a stable sort, although the TopK that it writes is one.
    if is_onnx_export():
        return scores.argsort(descending=True)
    return scores.argsort(descending=True, stable=True)


def _with_scores(boxes: Tensor, scores: Tensor, keep: Tensor) -> tuple[Tensor, Tensor]:
    return torch.cat([boxes.index_select(0, keep), scores.index_select(0, keep)[:, None]], 1), keep


@also_named(iou_threshold="iou_thr")
def _upright(
    boxes: Tensor,
    scores: Tensor,
    labels: Tensor | None,
    iou_threshold: float,
    offset: int = 0,
    score_threshold: float = 0,
    max_num: int = -1,
) -> tuple[Tensor, Tensor]:
    boxes = box_rows("nms", "boxes", boxes, 4)
    check_offset("nms", offset)
    keep = suppress(
        upright_boxes(boxes, offset),
        scores,
        iou_threshold,
        labels,
        above=score_threshold if score_threshold > 0 else None,
        format="xyxy",
        max_keep=max_num if max_num > 0 else None,
    )
    return _with_scores(boxes, scores, keep)


@or_original()
@also_named(iou_threshold="iou_thr")
@own_errors(max_keep="max_num")
def nms(
    boxes: Array,
    scores: Any,
    iou_threshold: float,
    offset: int = 0,
    score_threshold: float = 0,
    max_num: int = -1,
) -> tuple[Array, Array]:
    """Returns the kept rows of `boxes [N,4]` with their scores after them, and their indices."""
    tensors: list[Any] = [
        torch.from_numpy(each.copy()) if isinstance(each, np.ndarray) else each
        for each in (boxes, scores)
    ]
    for argument, tensor in zip(("boxes", "scores"), tensors, strict=True):
        if not isinstance(tensor, Tensor):
            kind = type(tensor).__name__
            raise TypeError(f"nms: {argument} must be a tensor or a NumPy array, got {kind}")
    options = iou_threshold, offset, score_threshold, max_num
    found: list[Any] = list(_upright(tensors[0], tensors[1], None, *options))
    dets, keep = [each.numpy() for each in found] if isinstance(boxes, np.ndarray) else found
    return dets, keep


def _class_by_class(
    function: Callable[..., Any],
    boxes: Tensor,
    scores: Tensor,
    labels: Tensor | None,
    **options: Any,
) -> tuple[Tensor, Tensor]:
    """For a function that knows no labels. It may lower scores, as `soft_nms` does."""
    rows = torch.arange(len(boxes), device=boxes.device)
    classes = [rows] if labels is None else [rows[labels == each] for each in labels.unique()]
    kept, final_scores = [rows[:0]], [scores[:0]]
    for members in classes:
        dets, keep = function(boxes[members], scores[members], **options)
        kept.append(members[keep])
        final_scores.append(dets[:, -1])
    best, order = torch.cat(final_scores).sort(descending=True, stable=True)
    keep = torch.cat(kept)[order]
    return torch.cat([boxes[keep], best[:, None]], 1), keep


@or_original()
@own_errors(labels="idxs", dets="boxes")
def batched_nms(
    boxes: Tensor,
    scores: Tensor,
    idxs: Tensor,
    nms_cfg: Mapping[str, Any] | None,
    class_agnostic: bool = False,
) -> tuple[Tensor, Tensor]:
    """The suppression that `nms_cfg` describes, within each class of `idxs`. None only sorts."""
    check_one_for_each("batched_nms", "scores", scores, boxes)
    if nms_cfg is None:
        return _with_scores(boxes, scores, _best_first(scores))
    options = dict(nms_cfg)
    labels = None if options.pop("class_agnostic", class_agnostic) else idxs
    check_one_for_each("batched_nms", "idxs", labels, boxes)
    options.pop("split_thr", None)
    kind = options.pop("type", "nms")
    if kind in ("nms", nms):
        if options.keys() - _SETTINGS not in ({"iou_threshold"}, {"iou_thr"}):
            raise ValueError(
                "batched_nms: nms_cfg must have iou_threshold, and only other arguments of nms, "
                f"got {list(options)}"
            )
        return _upright(boxes, scores, labels, **options)
    limit = options.pop("max_num", -1)
    if kind in ("nms_rotated", nms_rotated):
        dets, keep = nms_rotated(boxes, scores, labels=labels, **options)
    else:
        function = kind if callable(kind) else getattr(sys.modules.get("mmcv.ops"), kind, None)
        if function is None:
            raise ValueError(
                "batched_nms: nms_cfg's type must be nms, nms_rotated, a function, or the name of "
                f"one in an imported mmcv.ops, got {kind!r}"
            )
        dets, keep = _class_by_class(function, boxes, scores, labels, **options)
    return (dets[:limit], keep[:limit]) if limit > 0 else (dets, keep)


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
    keep = suppress(dets[:, :5], scores, iou_threshold, labels, clockwise=bool(clockwise))
    return _with_scores(dets, scores, keep)


@own_errors()
def nms3d(boxes: Tensor, scores: Tensor, iou_threshold: float) -> Tensor:
    """The indices of the kept 7-column boxes. Despite the name, heights are ignored."""
    boxes = box_rows("nms3d", "boxes", boxes, 7)
    # A box whose height is not finite is dropped too.
    footprints = boxes[:, _FOOTPRINT].where(boxes.isfinite().all(1, keepdim=True), torch.nan)
    return suppress(footprints, scores, iou_threshold)


@own_errors()
def nms3d_normal(boxes: Tensor, scores: Tensor, iou_threshold: float) -> Tensor:
    """`nms3d` with every heading taken as 0."""
    boxes = box_rows("nms3d_normal", "boxes", boxes, 7)
    return nms3d(pad(boxes[:, :-1], (0, 1)), scores, iou_threshold)


@own_errors(iou_threshold="thresh", max_keep="post_max_size")
def nms_bev(
    boxes: Tensor,
    scores: Tensor,
    thresh: float,
    pre_max_size: int | None = None,
    post_max_size: int | None = None,
) -> Tensor:
    """The indices of the kept `xyxyr` boxes, among the `pre_max_size` best."""
    boxes = box_rows("nms_bev", "boxes", boxes, 5)
    check_one_for_each("nms_bev", "scores", scores, boxes)
    best = _best_first(scores)
    if pre_max_size is not None and pre_max_size >= 0:
        # A slice would tie an exported program to the example's side of this limit.
        best = best[torch.arange(torch.sym_min(best.shape[0], pre_max_size), device=best.device)]
    else:
        best = best[:pre_max_size]
    return best[suppress(boxes[best], scores[best], thresh, format="xyxyr", max_keep=post_max_size)]


@own_errors(iou_threshold="thresh")
def nms_normal_bev(boxes: Tensor, scores: Tensor, thresh: float) -> Tensor:
    """`nms_bev` with every angle taken as 0."""
    boxes = box_rows("nms_normal_bev", "boxes", boxes, 5)
    return suppress(upright_boxes(boxes[:, :4]), scores, thresh, format="xyxy")
