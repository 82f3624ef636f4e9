"""A process that never imports bevops gets the same operators from the shared library."""

import os
import re
import subprocess
import sys
from pathlib import Path

import bevops
import bevops.torch
import pytest
import torch
from bevops.check.cases import CASES
from bevops.check.results import as_tuple
from bevops.check.sample import Sample
from bevops.check.with_torch import results_and_gradients, tensors_of

from tests.libtorch.calls import count_of_outputs_in_arguments, outcome, signatures
from tests.libtorch.library import register
from tests.support.recording import recorded_calls

pytestmark = pytest.mark.skipif(torch.__version__ < "2.10", reason="it has no stable C ABI")

FORMS = sorted(name.removeprefix("bevops::") for name in signatures())

BOXES, COORDS = torch.rand(3, 5), torch.zeros(1, 2, dtype=torch.int32)
NMS = (BOXES, BOXES[:, 0], None)
# The message that each must give.
REFUSED = {
    r"nms_bev: boxes must be .*float32.*, got int8": ("nms_bev", (BOXES.char(), *NMS[1:], 0.5)),
    r"nms_bev: boxes must be .*, got complex64": ("nms_bev", (BOXES.cfloat(), *NMS[1:], 0.5)),
    r"nms_bev: boxes must be .*, got bool": ("nms_bev", (BOXES.bool(), *NMS[1:], 0.5)),
    r"nms_bev: boxes must have at most 8 axes, got 9": (
        "nms_bev",
        (torch.ones([1] * 9), *NMS[1:], 0.5),
    ),
    # It arrives as an undefined tensor.
    r"nms_bev: scores must be .*, got none": ("nms_bev", (BOXES, None, None, 0.5)),
    r"nms_bev: format must be one of .*, got 'round'": ("nms_bev", (*NMS, 0.5, "round")),
    r"nms_bev: max_keep must be at least 0, got -9223372036854775808": (
        "nms_bev",
        (*NMS, 0.5, "xywhr", -(2**63)),
    ),
    r"nms_bev: iou_threshold must be a number, got a tensor of 2 elements": (
        "nms_bev_by_tensors",
        (*NMS, torch.ones(2)),
    ),
    r"sparse_neighbors: shape must be .*, got a list of 9": (
        "sparse_neighbors",
        (COORDS, [4] * 9, [3]),
    ),
    r"boxes_overlap_bev: .* must have shape \[3,3\], got \[3,4\]": (
        "boxes_overlap_bev_into",
        (torch.ones(3, 4), BOXES, BOXES),
    ),
    r"scatter: out needs results of a fixed size": (
        "scatter_into",
        (torch.ones(3, 5), torch.ones(0), BOXES, torch.arange(3)),
    ),
    r"boxes_overlap_bev: cannot allocate \d+ bytes": (
        "boxes_overlap_bev",
        (BOXES[:1].expand(2**26, 5),) * 2,
    ),
}
IMAGE, GRID = torch.rand(2, 3, 4, 4), torch.rand(2, 5, 5, 2)
UNUSUAL = {
    "an integer for a real": ("radius_graph_by_tensors", (BOXES, None, None, torch.tensor([1]))),
    "a half for a real": ("nms_bev_by_tensors", (*NMS, torch.tensor(0.1).half())),
    "None for a real": ("roi_align_by_tensors", (IMAGE, BOXES * torch.arange(5), [2, 2], None)),
    "broadcast": ("boxes_overlap_bev", (BOXES[:1].expand(4, 5), BOXES)),
    "channels last": ("grid_sample", (IMAGE.to(memory_format=torch.channels_last), GRID)),
    "out in the other format": (
        "grid_sample_into",
        (torch.ones(2, 3, 5, 5).to(memory_format=torch.channels_last), IMAGE, GRID),
    ),
    "any empty out for no result": (
        "scatter_into",
        (torch.ones(4, 5), torch.ones(0, 2), BOXES, torch.arange(3), "sum", 4),
    ),
}


def in_every_form(operator, arguments, results):
    name = operator.__name__.removesuffix(".default")
    arguments = [each.detach() if isinstance(each, torch.Tensor) else each for each in arguments]
    reals = [str(each.type) == "float" for each in operator._schema.arguments]
    by_tensors = [
        torch.tensor(each, dtype=torch.float64) if is_real else each
        for each, is_real in zip(arguments, reals, strict=False)
    ]
    forms = {name: arguments, f"{name}_by_tensors": by_tensors}
    outputs = [each.detach() for each in as_tuple(results)]
    forms |= {f"{form}_into": [*outputs, *given] for form, given in forms.items()}
    return [(form, given) for form, given in forms.items() if form in FORMS]


def with_a_bad_input(name, arguments):
    first = count_of_outputs_in_arguments(name)
    return name, [*arguments[:first], arguments[first].new_ones([1] * 8), *arguments[first + 1 :]]


@pytest.fixture(scope="module")
def calls(request):
    """Those of every case, forward and backward, and for each form one of the wrong rank."""
    device = request.config.getoption("--device")
    with recorded_calls() as recorded:
        for case in CASES.values():
            samples = [Sample(case, case.dtypes()[-1], 5, strided=True)]
            if not case.only_other_kernels:
                samples += [Sample(case, "float32", 3), Sample(case, "float32", 0)]
            for sample in samples:
                results_and_gradients(case, tensors_of(sample, device))
    good = [call for each in recorded for call in in_every_form(*each)]
    bad = [with_a_bad_input(*call) for call in dict(good).items()]
    return dict(enumerate(good + bad))


@pytest.fixture(scope="module")
def report(calls, tmp_path_factory):
    files = [tmp_path_factory.mktemp("libtorch") / name for name in ("calls.pt", "report.pt")]
    torch.save(calls | REFUSED | UNUSUAL, files[0])
    command = [sys.executable, "-m", "tests.libtorch.replay", *files]
    # The blocks in malloc's caches would count as leaked.
    environment = os.environ | {"GLIBC_TUNABLES": "glibc.malloc.tcache_count=0"}
    done = subprocess.run(
        command,
        cwd=Path(__file__).parents[2],
        env=environment,
        capture_output=True,
        text=True,
        timeout=300,
    )
    assert done.returncode == 0, done.stderr[-3000:]
    return torch.load(files[1], weights_only=True)


def test_registering_succeeds_twice(report):
    assert report["statuses"] == [None, None]


def test_the_signatures_are_pythons(report):
    assert report["signatures"] == signatures()


@pytest.mark.parametrize("form", FORMS)
def test_results_and_errors_are_pythons(form, calls, report):
    answered = 0
    for label, (name, arguments) in calls.items():
        if name != form:
            continue
        found, expected = report["outcomes"][label], outcome(name, arguments)
        if isinstance(expected, str):
            assert found == expected
            continue
        # CUDA adds some gradients in any order.
        exactly = {"rtol": 0, "atol": 0} if expected[0].is_cpu else {}
        torch.testing.assert_close(found, expected, check_stride=True, equal_nan=True, **exactly)
        answered += 1
    assert answered


@pytest.mark.parametrize("message", REFUSED)
def test_bad_arguments_are_named(message, report):
    assert re.search(message, report["outcomes"][message])


@pytest.mark.parametrize("label", UNUSUAL)
def test_unusual_arguments_are_taken_as_in_python(label, report):
    expected = outcome(*UNUSUAL[label])
    assert not isinstance(expected, str), expected
    torch.testing.assert_close(
        report["outcomes"][label], expected, rtol=0, atol=0, check_stride=True
    )


def test_calls_leak_nothing(report):
    """If any one call left a block behind, a round of them all would leak 32 bytes or more."""
    assert report["leaked"] < 32


def test_work_runs_on_pytorchs_threads(report):
    assert report["threads"] == 0


def test_a_forked_child_does_not_wait_for_those_threads(report):
    assert report["fork"] == 0


def test_no_gradient_is_dropped_in_silence(report):
    assert "bevops::boxes_overlap_bev" in report["backward"]


def test_importing_bevops_torch_afterwards_names_the_cause(report):
    assert "bevops_register_with_libtorch" in report["late import"]


def test_registering_after_bevops_torch_keeps_its_operators():
    assert register() is None
    boxes = BOXES.clone().requires_grad_()
    bevops.boxes_overlap_bev(boxes, BOXES + 0.1).sum().backward()
    assert boxes.grad.count_nonzero() > 0
    with pytest.raises(ValueError, match="format must be one of"):
        torch.ops.bevops.nms_bev(*NMS, 0.5, "round")
