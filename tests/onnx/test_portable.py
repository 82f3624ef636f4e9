"""Every portable form gives its kernel's results, in plain ONNX Runtime and in OpenVINO."""

from itertools import product

import bevops
import pytest
import torch

from tests.onnx.portable_runs import (
    assert_agrees,
    call_of,
    each_runtime,
    graph_for,
    in_onnxruntime,
    onnx,
    portable,
)
from tests.support.operator_cases import CASES

# A case of batch 1 differs from another only in the kernel that it reaches.
LABELS = [
    label for label, case in CASES.items() if case.name in portable.NAMES and "batch 1" not in label
]
each_case = pytest.mark.parametrize("label", LABELS)
each_operator = pytest.mark.parametrize("name", sorted(portable.NAMES))


def sample(label, size=5, dtype=torch.float32, /, **options):
    case = CASES[label]
    torch.manual_seed(size)
    case = type(case)(**vars(case) | {"options": case.options | options})
    return call_of(case, *case.inputs("cpu", size, dtype))


@each_runtime
@each_case
def test_one_graph_serves_every_size(runtime, label):
    # The cases whose size is an image's height have no call of size 0.
    sizes = (5, 23, 1) if label.startswith("deform_conv2d ") else (5, 0, 23, 1)
    assert_agrees(runtime, *(sample(label, size) for size in sizes))


@each_runtime
@each_operator
@pytest.mark.parametrize("free", [False, True], ids=["all sizes known", "no size known"])
def test_sizes_may_be_known_or_not(runtime, name, free):
    assert_agrees(runtime, sample(name, 7), free=free)


@each_operator
def test_every_type(name):
    for dtype in CASES[name].dtypes():
        assert_agrees(in_onnxruntime, sample(name, 7, getattr(torch, dtype)))


@each_operator
def test_32_bit_indices(name):
    inputs = [t if t.is_floating_point() else t.int() for t in CASES[name].inputs("cpu")]
    assert_agrees(in_onnxruntime, call_of(CASES[name], *inputs))


@each_operator
def test_a_form_is_a_valid_function_in_later_opsets_too(name):
    call = sample(name)
    for opset in (portable.OPSET, 21):
        graph = graph_for([call], opset=opset)
        assert not graph.initializer
        assert [each.name for each in graph.output] == [e.name for e in bevops.schema(name).outputs]
        assert not {node.op_type for node in graph.node} & {"If", "Loop", "Scan", "ScatterND"}
        imports = [onnx.helper.make_opsetid("", opset)]
        model = onnx.helper.make_model(graph, opset_imports=imports)
        onnx.shape_inference.infer_shapes(model, check_type=True, strict_mode=True)
    assert_agrees(in_onnxruntime, call, opset=21)


def _combinations(label, **choices):
    return [(label, dict(zip(choices, each, strict=True))) for each in product(*choices.values())]


_BOTH = False, True
_PADDINGS = {"padding_mode": ("zeros", "border", "reflection"), "align_corners": _BOTH}
_BINS = {"aligned": _BOTH, "sampling_ratio": (0, 3), "spatial_scale": (0.7,)}
OPTIONS = [
    # test_portable_edges.py takes an image through every mode and padding.
    *_combinations("grid_sample 3-D", mode=("bilinear", "nearest"), **_PADDINGS),
    *_combinations("roi_align", **_BINS),
    *_combinations("roi_align_rotated", **_BINS, clockwise=(False,)),
    *_combinations("scatter", reduce=("min", "max"), return_indices=_BOTH, size=(9,)),
    *_combinations("scatter", reduce=("sum", "mean"), size=(None,)),
    *_combinations("segment", reduce=("sum", "max")),
    *_combinations("sparse_pool", reduce=("sum",)),
    *_combinations("la_preprocess", dtype=("bfloat16",), align_len=(1, 7)),
]


@each_runtime
@pytest.mark.parametrize(("label", "options"), OPTIONS, ids=str)
def test_every_option(runtime, label, options):
    assert_agrees(runtime, sample(label, 30, **options))


LIVE_OPTIONS = {
    "roi_align": [
        {"output_size": (2, 3), "spatial_scale": 0.7, "sampling_ratio": 2},
        {"output_size": (3, 1), "spatial_scale": 1.3, "sampling_ratio": -1},
    ],
    "roi_align packed, batch 1": [{"spatial_scale": 0.7}, {"spatial_scale": 0.3}],
    "roi_align_rotated": [
        {"output_size": (2, 3), "spatial_scale": 0.7, "sampling_ratio": 0},
        {"output_size": (3, 1), "spatial_scale": 1.3, "sampling_ratio": 3},
    ],
    "deform_conv2d": [
        {"stride": 1, "padding": 1, "dilation": 1},
        {"stride": 2, "padding": (3, 4), "dilation": (2, 3)},
    ],
    "sparse_conv inverse": [{"inverse_rows": 300}, {"inverse_rows": 311}],
    "bev_pool": [{"shape": (2, 2, 3, 5, 5)}, {"shape": (2, 1, 7, 6, 5)}],
    "scatter": [{"size": 4}, {"size": 9}],
    "scatter_softmax": [{"size": 4}, {"size": 9}],
    "la_preprocess": [{"align_len": 4}, {"align_len": 7}],
}


@each_runtime
@pytest.mark.parametrize("label", LIVE_OPTIONS)
def test_options_that_the_program_computes(runtime, label):
    first, second = (sample(label, **options) for options in LIVE_OPTIONS[label])
    live = [name for name, value in first.options.items() if value != second.options[name]]
    assert live
    assert_agrees(runtime, first, second, live=live)


def test_a_call_with_no_form_is_refused_by_name():
    with pytest.raises(NotImplementedError, match=r"^nms_bev: .* no form"):
        graph_for([sample("nms_bev")])
    call = sample("grid_sample")
    with pytest.raises(NotImplementedError, match=r"^grid_sample: .* constant align_corners"):
        graph_for([call], live=["align_corners"])
    with pytest.raises(NotImplementedError, match=r"^grid_sample: .* opset 18 or later, got 17"):
        graph_for([call], opset=17)
    call.options["derivative_x"] = 1
    with pytest.raises(NotImplementedError, match=r"^grid_sample: its derivatives"):
        graph_for([call])
