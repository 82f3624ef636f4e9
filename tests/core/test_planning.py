import inspect

import bevops
import numpy as np
import pytest
from bevops import ArraySpec, Platform

from tests.support.arrays import as_tuple
from tests.support.operator_cases import CASES
from tests.support.recording import recorded_calls

ASCEND = Platform(cores=48, fast_memory_bytes=192 << 10, vector_bytes=32)


@pytest.mark.parametrize("case", CASES.values(), ids=CASES)
def test_a_plan_foretells_the_outputs(case):
    inputs, declared = case.inputs("cpu"), bevops.schema(case.name)
    with recorded_calls() as calls:
        case(*inputs)
    ((_, arguments, results),) = calls
    names = [entry.name for entry in (*declared.inputs, *declared.attributes)]
    planned = bevops.plan(case.name, **dict(zip(names, arguments, strict=False))).outputs
    assert case.fixed_size == all(-1 not in spec.shape for spec in planned)
    for spec, result in zip(
        planned, (ArraySpec.of(t.numpy()) for t in as_tuple(results)), strict=True
    ):
        if not {-1, 0} & set(spec.shape):  # an empty array may have any strides
            assert spec == result
        assert spec.dtype == result.dtype
        assert all(a in (-1, b) for a, b in zip(spec.shape, result.shape, strict=True))


def test_plans_for_another_machine_and_sizes_that_fit_none():
    huge = ArraySpec((64, 2**27 + 1, 40, 128), "bfloat16")
    made = bevops.plan("la_preprocess", huge, key=huge, value=huge, align_len=512, platform=ASCEND)
    assert made.outputs[0].shape == (64, 40, 2**27 + 512, 128)
    assert made.tasks > 2**32
    assert len(made.task_ranges) == 48
    assert [r.start for r in made.task_ranges] + [made.tasks] == [0] + [
        r.stop for r in made.task_ranges
    ]
    assert np.ptp([len(r) for r in made.task_ranges]) <= 1
    assert 0 < made.tile_bytes <= ASCEND.fast_memory_bytes


def test_small_work_stays_on_one_thread():
    boxes = ArraySpec((20, 5))
    assert len(bevops.plan("boxes_overlap_bev", boxes, boxes, platform=ASCEND).task_ranges) == 1


@pytest.mark.parametrize(
    ("arguments", "error", "message"),
    [
        ({"platform": Platform(0, 1 << 20, 32)}, ValueError, "at least 1 core"),
        ({"platform": Platform(1, 100, 32)}, ValueError, "bytes of fast memory"),
        ({"boxes_b": ArraySpec((-1, 5))}, ValueError, "no negative size"),
        ({"boxes_b": ArraySpec((2**62, 5))}, MemoryError, "64 bits"),
        ({"boxes_b": ArraySpec((3, 5), device="cuda")}, ValueError, "boxes_b must be on cpu"),
        ({"modes": "iou"}, TypeError, "unexpected argument 'modes'"),
    ],
)
def test_bad_requests(arguments, error, message):
    boxes = ArraySpec((3, 5))
    with pytest.raises(error, match=message):
        bevops.plan("boxes_overlap_bev", **{"boxes_a": boxes, "boxes_b": boxes} | arguments)


@pytest.mark.parametrize("name", bevops.operators())
def test_python_signatures_agree_with_the_schema(name):
    declared = bevops.schema(name)
    parameters = inspect.signature(getattr(bevops, name)).parameters
    assert {entry.name for entry in declared.inputs} <= parameters.keys()
    for attribute in declared.attributes:
        # For these two, the function's None stands for the schema's default.
        if attribute.name in parameters and attribute.name not in ("dtype", "max_rows"):
            expected = inspect.Parameter.empty if attribute.required else attribute.default
            default = parameters[attribute.name].default
            # One number stands for a whole list.
            assert expected in (default, [default], [default] * 2)


def test_a_schema_reads_as_text():
    text = str(bevops.schema("grid_sample"))
    assert "grid [N,Ho,Wo,2]" in text
    assert "mode = bilinear (bilinear|nearest|bicubic)" in text
    with pytest.raises(ValueError, match="operator must be one of"):
        bevops.schema("grid_sampler")


def test_cuda_plans_need_the_back_end_but_no_gpu():
    boxes = ArraySpec((3, 5), device="cuda")
    if bevops._native.cuda_state().startswith("built"):
        assert bevops.plan("boxes_overlap_bev", boxes, boxes, platform=ASCEND).tasks == 1
    else:
        with pytest.raises(RuntimeError, match=r"Rebuild it .*BEVOPS_CUDA=ON"):
            bevops.plan("boxes_overlap_bev", boxes, boxes, platform=ASCEND)
