"""Each operator that ONNX Runtime also has, as a node of bevops and as one of the runtime's."""

from collections.abc import Callable, Iterator
from dataclasses import dataclass
from typing import Any

import torch
from bevops.onnx.nodes import DOMAIN, StoredCall
from onnx import NodeProto, helper
from torch import Tensor


@dataclass(frozen=True)
class Pair:
    workload: str
    ours: NodeProto
    theirs: NodeProto
    tensors: dict[str, Tensor]  # the inputs of both, each in the form that it takes
    dtype: torch.dtype = torch.float32  # of the result
    answer: Callable[[Any], Any] = lambda result: result  # from theirs to the form of ours


def _ours(operator: str, inputs: str, **options: Any) -> NodeProto:
    stored = StoredCall(operator, inputs.split(), options)
    node = helper.make_node(operator, stored.inputs, ["y"], domain=DOMAIN)
    node.attribute.extend(helper.make_attribute(*each) for each in stored.attributes().items())
    return node


def _theirs(operator: str, inputs: str, **attributes: Any) -> NodeProto:
    return helper.make_node(operator, inputs.split(), ["y"], **attributes)


def _grid_sample(shape: tuple[int, ...], size: tuple[int, ...], mode: str) -> Pair:
    grid = 2.2 * torch.rand(shape[0], *size, len(size)) - 1.1
    return Pair(
        f"{mode}, {list(shape)} at {list(size)}",
        _ours("grid_sample", "input grid", mode=mode),
        _theirs("GridSample", "input grid", mode=mode.removeprefix("bi")),
        {"input": torch.randn(shape), "grid": grid},
    )


def _roi_align(count: int, bins: int, ratio: int) -> Pair:
    low = torch.rand(count, 2) * 500
    corners = torch.cat([low, low + 16 + 240 * torch.rand(count, 2)], 1)
    images = torch.zeros(count, dtype=torch.long)
    tensors = {"input": torch.randn(1, 256, 200, 304), "corners": corners, "images": images}
    both = {"spatial_scale": 0.25, "sampling_ratio": ratio}
    return Pair(
        f"{count} boxes of {bins}x{bins} on [1,256,200,304]",
        _ours("roi_align", "input boxes", output_size=[bins] * 2, aligned=True, **both),
        _theirs("RoiAlign", "input corners images", output_height=bins, output_width=bins, **both),
        {**tensors, "boxes": torch.cat([images[:, None], corners], 1)},
    )


def _deform_conv(channels: int, height: int, width: int) -> Pair:
    return Pair(
        f"3x3 with a mask, [1,{channels},{height},{width}]",
        _ours("deform_conv2d", "input offset weight bias mask", padding=[1, 1]),
        _theirs("DeformConv", "input weight offset bias mask", pads=[1] * 4),
        {
            "input": torch.randn(1, channels, height, width),
            "offset": 2 * torch.randn(1, 18, height, width),
            "weight": torch.randn(channels, channels, 3, 3),
            "bias": torch.randn(channels),
            "mask": torch.rand(1, 9, height, width),
        },
    )


def _nms(count: int) -> Pair:
    centers = 800 * torch.rand(count // 10, 2).repeat(10, 1) + 6 * torch.randn(count, 2)
    halves = 15 + 10 * torch.rand(count, 2)
    boxes, scores = (
        torch.cat([centers - halves, centers + halves], 1),
        torch.randperm(count) / count,
    )
    limits = {"most": torch.tensor([count]), "threshold": torch.tensor([0.5])}
    return Pair(
        f"{count} upright boxes",
        _ours("nms_bev", "boxes scores", iou_threshold=0.5, format="xyxy"),
        _theirs("NonMaxSuppression", "batch classes most threshold"),
        {"boxes": boxes, "scores": scores, "batch": boxes[None], "classes": scores[None, None]}
        | limits,
        torch.int64,
        lambda triples: triples[:, 2],
    )


def _scatter(reduce: str, rows: int, channels: int) -> Pair:
    """`ScatterND` is no peer, since its threads race on repeated indices."""
    groups = rows // 10
    values, index = torch.rand(rows, channels), torch.randint(groups, (rows, 1))
    places = index.expand_as(values)
    zeros = torch.zeros(groups, channels)
    return Pair(
        f"{reduce} of [{rows},{channels}] into {groups} rows",
        _ours("scatter", "values index", reduce=reduce, size=groups),
        _theirs("ScatterElements", "zeros places values", reduction=reduce.replace("sum", "add")),
        {"values": values, "index": index[:, 0], "places": places, "zeros": zeros},
    )


def pairs() -> Iterator[Pair]:
    for mode in "bilinear", "nearest", "bicubic":
        yield _grid_sample((1, 64, 200, 200), (200, 200), mode)
    yield _grid_sample((1, 3, 900, 1600), (450, 800), "bilinear")
    yield _grid_sample((1, 32, 16, 100, 100), (16, 50, 50), "bilinear")
    yield _roi_align(1000, 7, 2)
    yield _roi_align(100, 14, 0)
    yield _deform_conv(256, 58, 100)
    yield _deform_conv(64, 128, 128)
    yield from map(_nms, (100, 1000, 5000))
    yield _scatter("sum", 100_000, 64)
    yield _scatter("max", 100_000, 4)
