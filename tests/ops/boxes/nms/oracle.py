import numpy as np
import shapely
import torch

from tests.ops.boxes.geometry import footprints, polygons
from tests.ops.boxes.overlap.oracle import boxes_overlap_bev
from tests.ops.padding import padded


def nms_bev(boxes, scores, iou_threshold, labels=None, max_keep=None, **reading):
    centres, corners = footprints(boxes, **reading)
    outlines = polygons(corners + centres[:, None])
    tree = shapely.STRtree(outlines)
    labels = np.zeros(len(boxes)) if labels is None else labels.numpy()
    living, kept = np.ones(len(boxes), bool), []
    for best in scores.double().argsort(descending=True, stable=True).tolist():
        if not living[best]:
            continue
        kept.append(best)
        living[best] = False
        near = tree.query(outlines[best])
        near = near[living[near] & (labels[near] == labels[best])]
        if len(near):
            iou = boxes_overlap_bev(boxes[[best]], boxes[near], mode="iou", **reading)[0]
            living[near] = iou.numpy() <= iou_threshold
    return torch.tensor(kept[:max_keep], dtype=torch.int64)


def nms_bev_padded(boxes, scores, iou_threshold, max_keep, **options):
    kept = nms_bev(boxes, scores, iou_threshold, max_keep=max_keep, **options)
    return padded(kept, max_keep, -1), torch.tensor(len(kept))
