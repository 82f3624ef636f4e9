"""Imports, threads and forks."""

import sys
import threading
from concurrent.futures import ThreadPoolExecutor

import bevops
import numpy as np
import pytest
import torch

BOXES = np.random.default_rng(0).random((600, 5), np.float32)


def test_numpy_calls_never_import_pytorch(in_new_process):
    program = """
        import sys, numpy, bevops, bevops.compat.mx_driving
        bevops.radius(numpy.ones((1, 2)), numpy.ones((1, 2)), 1)
        print("torch" in sys.modules)
    """
    assert in_new_process(program) == "False"


@pytest.mark.parametrize(
    "trace",
    [
        "torch.compile(Model(), fullgraph=True, dynamic=True, backend='aot_eager')",
        "torch.export.export(Model(), (points,), strict=True).module()",
    ],
    ids=["compile", "export"],
)
def test_tracing_may_be_the_first_use(in_new_process, trace):
    program = f"""
        import torch, bevops
        class Model(torch.nn.Module):
            def forward(self, x):
                return bevops.radius(x, x, 1.0, ptr_x=[0, 1, 3], ptr_y=[0, 1, 3]) + 1
        points = torch.zeros(3, 2)
        print({trace}(points).tolist())
    """
    assert in_new_process(program) == "[[1, 2, 2, 3, 3], [1, 2, 3, 2, 3]]"


def test_eager_calls_do_not_load_the_compiler(in_new_process):
    program = """
        import sys, torch, bevops
        before = set(sys.modules)
        bevops.radius(torch.ones(1, 2), torch.ones(1, 2), 1)
        print({"sympy", "torch._dynamo"} & (set(sys.modules) - before))
    """
    assert in_new_process(program) == "set()"


def test_threads_follow_pytorch(in_new_process):
    program = """
        import os, torch, bevops
        boxes, counts = torch.rand(1000, 5), []
        for threads in (1, 3):
            torch.set_num_threads(threads)
            bevops.boxes_overlap_bev(boxes[:1], boxes[:1])
            before = len(os.listdir("/proc/self/task"))
            bevops.boxes_overlap_bev(boxes, boxes)
            counts.append(len(os.listdir("/proc/self/task")) - before)
        print(counts)
    """
    assert in_new_process(program) == "[0, 2]"


@pytest.mark.parametrize("convert", [np.asarray, torch.from_numpy])
def test_calls_from_several_threads(convert):
    def overlap(count):
        return np.asarray(bevops.boxes_overlap_bev(convert(BOXES[:count]), convert(BOXES)))

    counts = range(300, 600, 5)
    with ThreadPoolExecutor(4) as pool:
        results = list(pool.map(overlap, counts))
    whole = overlap(600)
    assert all(
        np.array_equal(result, whole[:count]) for result, count in zip(results, counts, strict=True)
    )


def test_the_gil_is_released():
    """With forced switches off, another thread runs only if a call lets go of the GIL."""
    go, ran = threading.Event(), []
    other = threading.Thread(target=lambda: ran.append(go.wait()))
    other.start()
    bevops.boxes_overlap_bev(BOXES, BOXES)
    interval = sys.getswitchinterval()
    sys.setswitchinterval(1000)
    try:
        go.set()
        for _ in range(5000):
            if not ran:
                bevops.boxes_overlap_bev(BOXES, BOXES)
        assert ran
    finally:
        sys.setswitchinterval(interval)
        other.join()


class Overlaps(torch.utils.data.Dataset):
    def __len__(self):
        return 4

    def __getitem__(self, index):
        # More than the one thread that a worker starts with, which would hide a hang.
        torch.set_num_threads(2)
        boxes = torch.from_numpy(BOXES) if index % 2 else BOXES
        total = np.asarray(bevops.boxes_overlap_bev(boxes, boxes)).sum()
        torch.set_num_threads(1)
        return float(total)


def test_forked_workers_after_the_parent_has_used_threads(threads):
    expected = [Overlaps()[index] for index in range(4)]
    loader = torch.utils.data.DataLoader(
        Overlaps(), None, num_workers=1, multiprocessing_context="fork", timeout=60
    )
    assert list(loader) == expected


def test_flushing_subnormals_changes_nothing_and_is_left_on():
    points, tiny = torch.rand(5000, 2), torch.full((1, 1, 1, 1), 1e-39)
    torch.set_flush_denormal(True)
    try:
        nearest = bevops.radius(points, points[:1], 1.0, max_num_neighbors=1, keep="nearest")
        sampled = bevops.grid_sample(tiny, torch.zeros(1, 1, 1, 2))
        flushed = tiny * 2
    finally:
        torch.set_flush_denormal(False)
    assert nearest.tolist() == [[0], [0]]
    assert torch.equal(sampled, tiny)
    assert flushed.item() == 0


def test_settings_are_checked():
    with pytest.raises(ValueError, match="threads must be at least 1, got 0"):
        bevops.set_num_threads(0)
    with pytest.raises(ValueError, match=r"name must be one of .*, got MMX"):
        bevops.set_vector_target("MMX")


def test_the_vector_target_can_be_held(backend, request):
    if backend.type == "cpu":
        assert bevops.vector_target() == request.node.callspec.params["backend"]


def test_under_a_memory_cap_impossible_requests_are_refused_and_work_goes_on(in_new_process):
    # A cap on processor time stands for "quickly": doing either job would take minutes.
    printed = in_new_process("""
        import resource, numpy as np, torch, bevops.torch
        pages = int(open("/proc/self/statm").read().split()[0])
        resource.setrlimit(resource.RLIMIT_AS, (pages * resource.getpagesize() + 2**31,) * 2)
        resource.setrlimit(resource.RLIMIT_CPU, (60, 60))
        torch.set_num_threads(2), bevops.set_num_threads(2)
        for convert in (np.asarray, torch.from_numpy):
            rows = convert(np.random.default_rng(0).random((10**6, 5), np.float32))
            for call in (
                lambda n: bevops.boxes_overlap_bev(rows[:n], rows[:n]),
                lambda n: bevops.radius(rows[:n, :3], rows[:n, :3], 2.0),
                lambda n: bevops.knn(rows[:n, :3], rows[:n, :3], n),
            ):
                try:
                    call(10**6)
                except MemoryError:
                    print(call(300).shape[1])
    """)
    assert printed.split() == ["300", "90000", "90000"] * 2
