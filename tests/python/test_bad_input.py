"""Each message names the operator, the argument, what was expected and what came."""

import math

import bevops
import numpy as np
import pytest
import torch


def ones(*shape, dtype=np.float32):
    return np.ones(shape, dtype)


GOOD = {
    "grid_sample": {"input": ones(1, 2, 3, 4), "grid": ones(1, 5, 6, 2)},
    "grid_sample_backward": {
        "grad": ones(1, 2, 5, 6),
        "input": ones(1, 2, 3, 4),
        "grid": ones(1, 5, 6, 2),
    },
    "geometric_kernel_attention": {
        "value": ones(1, 6, 2, 3),
        "spatial_shapes": [[2, 3]],
        "level_start_index": [0],
        "sampling_locations": ones(1, 4, 2, 1, 5, 2),
        "attention_weights": ones(1, 4, 2, 1, 5),
    },
    "la_preprocess": {
        "query": ones(1, 2, 3, 4),
        "key": ones(1, 2, 3, 4),
        "value": ones(1, 2, 3, 4),
        "align_len": 2,
    },
    "boxes_overlap_bev": {"boxes_a": ones(3, 5), "boxes_b": ones(4, 5)},
    "radius": {"x": ones(4, 2), "y": ones(3, 2), "r": 1.0},
    "radius_padded": {"x": ones(4, 2), "y": ones(3, 2), "r": 1.0, "max_num_neighbors": 2},
}
GOOD["geometric_kernel_attention_backward"] = {
    "grad": ones(1, 4, 6),
    **GOOD["geometric_kernel_attention"],
}


def halves(*shape):
    return [ones(*shape, dtype=np.float16) for _ in range(3)]


VALUE_ERRORS = {
    "grid_sample": [
        ({"input": ones(2, 3, 4)}, r"input must have shape \[N,C,H,W\], got \[2,3,4\]"),
        ({"input": ones(*[1] * 9)}, "input must have at most 8 axes, got 9"),
        ({"grid": ones(1, 5, 6, 3)}, r"grid must have shape \[N,Ho,Wo,2\], got \[1,5,6,3\]"),
        ({"grid": ones(2, 5, 6, 2)}, r"grid must .* with N = 1 as in input, got \[2,5,6,2\]"),
        ({"mode": "linear"}, "mode must be one of bilinear, nearest, bicubic, got 'linear'"),
        ({"padding_mode": "wrap"}, "padding_mode must be one of .*, got 'wrap'"),
    ],
    "grid_sample_backward": [({"grad": ones(1, 2, 6, 5)}, "(grad|grid) must have shape")],
    "geometric_kernel_attention": [
        (
            {"spatial_shapes": [[2, 4]]},
            "spatial_shapes .* within the 6 keys of value, got level 0 of 2 x 4",
        ),
        ({"spatial_shapes": [[0, 3]]}, "spatial_shapes .* at least 1 x 1 .* of 0 x 3"),
        ({"spatial_shapes": [[-2, -3]]}, "spatial_shapes .* of -2 x -3"),
        ({"spatial_shapes": [[2**32, 2**32]]}, "spatial_shapes .* of 4294967296 x"),
        ({"spatial_shapes": [[2, 3], [1]]}, "spatial_shapes must be an array or an even list"),
        ({"level_start_index": [1]}, "spatial_shapes and level_start_index .* from key 1"),
        ({"level_start_index": [-1]}, "spatial_shapes and level_start_index .* from key -1"),
        ({"level_start_index": [0, 0]}, r"level_start_index must have shape \[L\] with L = 1"),
        ({"attention_weights": ones(1, 4, 2, 1, 6)}, "attention_weights must .* P = 5"),
    ],
    "geometric_kernel_attention_backward": [
        ({"grad": ones(1, 4, 5)}, r"grad must .* with H\*D = 6, got \[1,4,5\]")
    ],
    "la_preprocess": [
        ({"align_len": 0}, "align_len must be at least 1, got 0"),
        ({"dtype": np.float32}, "dtype must be one of float16, bfloat16, got 'float32'"),
        ({"key": ones(2, 2, 3, 4)}, "key must .* B = 1 as in query"),
        ({"out": halves(1, 3, 4, 4)}, r"out\[0\] must have shape \[1,3,2,4\], got \[1,3,4,4\]"),
        ({"out": [a[..., ::2] for a in halves(1, 3, 2, 8)]}, r"out\[0\] must be contiguous"),
        ({"out": halves(1, 3, 2, 4)[:1] * 3}, r"out\[1\] must have memory of its own"),
    ],
    "boxes_overlap_bev": [
        ({"boxes_a": ones(3, 7)}, r"boxes_a must .* columns\(format\) = 5, got \[3,7\]"),
        ({"format": "xyzwhdr"}, r"boxes_a must .* = 7, got \[3,5\]"),
        ({"aligned": True}, r"boxes_b must .* M = 3 as in boxes_a, got \[4,5\]"),
        ({"format": "xywh"}, "format must be one of .*, got 'xywh'"),
        ({"mode": "giou"}, "mode must be one of overlap, iou, iof, got 'giou'"),
        ({"margin": -1.0}, "margin must be at least 0, got -1"),
        ({"margin": math.nan}, "margin must be at least 0, got nan"),
        ({"margin": math.inf}, "margin must be at most .*, got inf"),
    ],
    "radius": [
        ({"r": -1.0}, "r must be at least 0, got -1"),
        ({"r": math.nan}, "r must be at least 0, got nan"),
        ({"y": ones(3, 3)}, r"y must .* D = 2 as in x, got \[3,3\]"),
        ({"max_num_neighbors": -1}, "max_num_neighbors must be at least 0, got -1"),
        ({"keep": "last"}, "keep must be one of first, nearest, got 'last'"),
        ({"ptr_x": [0, 4]}, "expected ptr_y or batch_y since x has scenes, got neither"),
        (
            {"ptr_x": [0, 4], "batch_x": [0] * 4, "ptr_y": [0, 3]},
            "expected ptr_x or batch_x, got both",
        ),
        ({"ptr_x": [0, 4], "ptr_y": [0, 1, 3]}, r"ptr_y must .* B\+1 = 2"),
        ({"ptr_x": [], "ptr_y": []}, "ptr_x must hold at least the offset 0"),
        (
            {"ptr_x": [0, 3, 2, 4], "ptr_y": [0, 1, 2, 3]},
            "ptr_x must rise from 0 to 4, got 2 at index 2 after 3",
        ),
        ({"ptr_x": [0, 5], "ptr_y": [0, 3]}, "ptr_x must rise from 0 to 4, got 5"),
        ({"ptr_x": [0, 4], "ptr_y": [0, 2]}, "ptr_y must rise from 0 to 3, got 2"),
        ({"ptr_x": [1, 4], "ptr_y": [0, 3]}, "ptr_x must rise from 0 to 4, got 1 at index 0"),
        (
            {"batch_x": [0, 1, 0, 1], "batch_y": [0] * 3},
            "batch_x must be sorted .*, got 0 at index 2 after 1",
        ),
        (
            {"batch_x": [0] * 4, "batch_y": [-1, 0, 0]},
            "batch_y must be sorted and not negative, got -1",
        ),
        ({"ptr_x": [0, 4], "batch_y": [0, 0, 1]}, "batch_y must be sorted, from 0 to 0, got 1"),
        ({"batch_x": [0] * 3, "batch_y": [0] * 3}, "batch_x must .* Nx = 4"),
    ],
}
TYPE_ERRORS = {
    "grid_sample": [
        ({"input": ones(1, 2, 3, 4, dtype=np.int32)}, "input must be float32 or .*, got int32"),
        ({"input": ones(1, 2, 3, 4, dtype=np.uint8)}, "input must be float32 or .*, got .*uint8"),
        (
            {"grid": ones(1, 5, 6, 2, dtype=np.complex64)},
            "grid must be float32 or .*, got .*complex64",
        ),
        ({"input": [[[[1.0]]]]}, "input must be a NumPy array, .* got list"),
        ({"grid": None}, "grid must be .*, got [Nn]one"),
        ({"mode": 0}, "mode must be one of .*, got 0"),
        ({"align_corners": "no"}, "align_corners must be True or False, got 'no'"),
    ],
    "geometric_kernel_attention": [
        ({"spatial_shapes": [[2.0, 3.0]]}, "spatial_shapes must be int32 or int64, got float")
    ],
    "la_preprocess": [
        (
            {"value": ones(1, 2, 3, 4, dtype=np.float64)},
            "value must be float16 or bfloat16 or float32, got float64",
        ),
        ({"align_len": 2.5}, "align_len must be a 64-bit integer, got 2.5"),
        ({"out": [ones(1, 3, 2, 4) for _ in range(3)]}, r"out\[0\] must be float16, got float32"),
        ({"out": ones(1, 3, 2, 4)}, "out must be a tuple of 3"),
    ],
    "radius": [({"r": "1"}, "r must be a number, got '1'")],
    "radius_padded": [
        ({"max_num_neighbors": None}, "max_num_neighbors must be a 64-bit integer, got None")
    ],
}
BAD = [
    pytest.param(name, changes, error, message, id=f"{name}: {message[:50]}")
    for error, table in ((ValueError, VALUE_ERRORS), (TypeError, TYPE_ERRORS))
    for name, rows in table.items()
    for changes, message in rows
]


def to_tensors(value):
    if isinstance(value, list) and value and isinstance(value[0], np.ndarray):
        return list(map(to_tensors, value))
    return torch.from_numpy(value) if isinstance(value, np.ndarray) else value


@pytest.mark.parametrize("convert", [lambda value: value, to_tensors], ids=["numpy", "torch"])
@pytest.mark.parametrize(("name", "changes", "error", "message"), BAD)
def test_is_refused_with_its_cause(name, changes, error, message, convert):
    arguments = {key: convert(value) for key, value in (GOOD[name] | changes).items()}
    with pytest.raises(error, match=f"^{name}: {message}"):
        getattr(bevops, name)(**arguments)
    assert all((array == 1).all() for array in changes.get("out", ()))


def test_kinds_of_array_do_not_mix():
    boxes = ones(2, 5)
    with pytest.raises(TypeError, match="boxes_b must be a NumPy array"):
        bevops.boxes_overlap_bev(boxes, torch.from_numpy(boxes))
    for other in (boxes, torch.from_numpy(boxes).to_sparse()):
        with pytest.raises(TypeError, match="boxes_b must be a dense tensor"):
            bevops.boxes_overlap_bev(torch.from_numpy(boxes), other)


def test_devices_do_not_mix(device):
    other = "meta" if device.type == "cpu" else device
    with pytest.raises(ValueError, match="boxes_b must be on cpu like boxes_a, got"):
        bevops.boxes_overlap_bev(torch.ones(2, 5), torch.ones(2, 5, device=other))


def test_out_may_not_be_an_input_read_only_or_need_a_gradient():
    shared, *others = halves(1, 2, 2, 4)
    with pytest.raises(
        ValueError, match=r"out\[0\] must have memory of its own, but overlaps query"
    ):
        bevops.la_preprocess(shared, shared, shared, 2, out=[shared, *others])
    with pytest.raises(ValueError, match="out must be writeable"):
        bevops.la_preprocess(
            shared, shared, shared, 2, out=[np.broadcast_to(a, a.shape) for a in halves(1, 2, 2, 4)]
        )
    leaf = torch.ones(1, 2, 2, 4, requires_grad=True)
    with pytest.raises(ValueError, match="out is not differentiable"):
        bevops.la_preprocess(leaf, leaf, leaf, 2, out=to_tensors(halves(1, 2, 2, 4)))


@pytest.mark.parametrize("convert", [lambda value: value, to_tensors], ids=["numpy", "torch"])
@pytest.mark.parametrize(
    ("name", "changes"),
    [
        ("boxes_overlap_bev", {"boxes_a": ones(10**6, 5), "boxes_b": ones(10**6, 5)}),
        (
            "radius",
            dict.fromkeys("xy", np.random.default_rng(0).random((10**6, 2), np.float32))
            | {"r": 2.0},
        ),
        ("radius_padded", {"max_num_neighbors": 2**62}),
        ("la_preprocess", {"align_len": 2**63 - 1}),
    ],
    ids=["boxes", "radius", "padded", "layout"],
)
def test_an_impossible_result_is_a_memory_error(name, changes, convert):
    with pytest.raises(MemoryError, match=f"^{name}: "):
        getattr(bevops, name)(
            **{key: convert(value) for key, value in (GOOD[name] | changes).items()}
        )
