"""Signals during long CPU calls, and calls that are under way when the interpreter exits."""

import signal
import time
from concurrent.futures import ThreadPoolExecutor

import bevops
import numpy as np
import pytest
import torch


def uniform(*shape):
    return np.random.default_rng(0).random(shape, np.float32)


def repeated(value, *shape):
    value = np.asarray(value, np.int32 if isinstance(value, int) else np.float32)
    return np.lib.stride_tricks.as_strided(
        value, (*shape, *value.shape), (0,) * len(shape) + value.strides
    )


def pyramid(queries):
    locations = repeated([0.5, 0.5], 1, queries, 1, 1, 10_000)
    return uniform(1, 4, 1, 64), [[2, 2]], [0], locations, locations[..., 0]


def one_cell(*before):
    ranks = [repeated(0, 2_000_000)] * 3
    features = uniform(1, 1, 1, 1, 200_000)
    return *before, uniform(1, 1, 1, 1, 1), features, *ranks, (1, 1, 1, 1, 200_000)


BOX = [0, 0, 0, 1, 1, 1, 0.7]
# The arguments of calls that each take many seconds, mostly in one task, and in little memory.
LONG_CALLS = {
    "farthest_point_sample": lambda: (uniform(100_000, 64), 100_000),
    "knn": lambda: (uniform(150_000, 64), uniform(150_000, 64) + 1, 1),
    "radius": lambda: (uniform(150_000, 64), uniform(150_000, 64)[::-1], 0.9),
    "radius_padded": lambda: (uniform(150_000, 64), uniform(150_000, 64)[::-1], 2.0),
    "nms_bev": lambda: (uniform(200_000, 5) * [0.1, 0.1, 1, 1, 3] + 1, uniform(200_000), 0.9999),
    "points_in_boxes": lambda: (repeated([0, 0, 9.0], 500_000), repeated(BOX, 500_000)),
    "boxes_iou_3d_backward": lambda: (
        repeated(1.0, 200_000, 200_000),
        *[repeated(BOX, 200_000)] * 2,
    ),
    "grid_sample_backward": lambda: (
        repeated(1.0, 1, 20_000, 2000, 1000),
        uniform(1, 20_000, 2, 2),
        repeated([0.0, 0.0], 1, 2000, 1000),
    ),
    "ms_deform_attn": lambda: pyramid(200_000),
    "geometric_kernel_attention": lambda: pyramid(500_000),
    "bev_pool": one_cell,
    "bev_pool_backward": lambda: one_cell(uniform(1, 200_000, 1, 1, 1)),
    "deform_conv2d": lambda: (
        repeated(1.0, 1, 2048, 100, 100),
        repeated(0.5, 1, 2 * 31 * 31, 70, 70),
        repeated(1.0, 8, 2048, 31, 31),
    ),
    "roi_align_rotated": lambda: (
        uniform(1, 256, 4, 4),
        repeated([0, 2, 2, 3, 3, 0.7], 1),
        *(40, 1.0, 1024),
    ),
    "scatter": lambda: (repeated(1.0, 1_000_000, 100_000), repeated(0, 1_000_000)),
    "roi_voxel_pool": lambda: (
        repeated([0, 0, 0.0], 1_000_000),
        repeated(1.0, 1_000_000, 100_000),
        *(repeated(BOX, 1), 1),
    ),
    "voxel_reduce": lambda: (repeated(1.0, 1_000_000, 100_000), repeated(0, 1_000_000, 3)),
}
OPTIONS = {"radius_padded": {"max_num_neighbors": 1, "keep": "nearest"}}


@pytest.fixture
def on_timer():
    """Sends a signal after so much processor time, which a loaded machine does not stretch."""
    before = signal.getsignal(signal.SIGPROF)

    def start(handler, seconds, interval=0):
        signal.signal(signal.SIGPROF, handler)
        signal.setitimer(signal.ITIMER_PROF, seconds, interval)

    yield start
    signal.setitimer(signal.ITIMER_PROF, 0)
    signal.signal(signal.SIGPROF, before)


@pytest.fixture
def assert_interrupted(on_timer, threads):
    before = bevops.get_num_threads()
    bevops.set_num_threads(2)
    threads(2)

    def check(function, *arguments, **options):
        start = time.process_time()
        on_timer(signal.default_int_handler, 0.3)
        with pytest.raises(KeyboardInterrupt):
            function(*arguments, **options)
        assert time.process_time() - start < 1.5

    yield check
    bevops.set_num_threads(before)


@pytest.mark.parametrize("name", LONG_CALLS)
def test_a_long_call_is_interrupted(assert_interrupted, name):
    assert_interrupted(getattr(bevops, name), *LONG_CALLS[name](), **OPTIONS.get(name, {}))


@pytest.mark.parametrize("convert", [np.asarray, torch.from_numpy])
def test_the_long_task_may_be_on_another_thread(assert_interrupted, convert):
    points = convert(uniform(102_000, 64))
    first = bevops.farthest_point_sample(points[:100], 9)
    # The calling thread takes the short scene, which lasts until the other thread has begun.
    assert_interrupted(
        bevops.farthest_point_sample,
        points,
        100_000,
        counts=[6000, 100_000],
        ptr=[0, 2000, len(points)],
    )
    assert (bevops.farthest_point_sample(points[:100], 9) == first).all()


def test_a_handler_that_returns_may_call_bevops_and_leaves_the_call_unharmed(on_timer):
    points, seen = uniform(40_000, 64), []
    with ThreadPoolExecutor(1) as pool:
        expected = pool.submit(bevops.farthest_point_sample, points, 1500).result()
    on_timer(lambda *_: seen.append(bevops.knn(points[:9], points[:1], 1).tolist()), 0.01, 0.01)
    assert (bevops.farthest_point_sample(points, 1500) == expected).all()
    # Signals that wait for a call to end are handled as one.
    assert seen[:3] == [[[0], [0]]] * 3


@pytest.mark.parametrize(
    "module", ["numpy as np; rand = np.random.rand", "torch, bevops.torch; rand = torch.rand"]
)
def test_daemon_threads_in_calls_let_the_interpreter_exit(in_new_process, module):
    program = f"""
        import threading, bevops
        import {module}
        def loop(x, started):
            bevops.knn(x[:9], x[:9], 8)
            started.set()
            while True:
                bevops.knn(x, x, 8)
        for x in (rand(100_000, 40), rand(5000, 3), rand(9, 3)):
            started = threading.Event()
            threading.Thread(target=loop, args=(x, started), daemon=True).start()
            started.wait()
        print("done")
    """
    assert in_new_process(program) == "done"


def test_an_exit_handler_may_still_wait_for_a_daemon_thread(in_new_process):
    program = """
        import atexit, threading
        exiting = threading.Event()
        atexit.register(lambda: (exiting.set(), thread.join()))
        import bevops, numpy as np
        def work():
            exiting.wait()
            print(bevops.knn(np.ones((2, 3)), np.ones((1, 3)), 1).tolist())
        thread = threading.Thread(target=work, daemon=True)
        thread.start()
    """
    assert in_new_process(program) == "[[0], [0]]"


def test_pytorch_keeps_the_operators_through_every_exit_handler(in_new_process):
    program = """
        import atexit
        atexit.register(lambda: print(torch.ops.bevops.knn(x, x, *[None] * 4, 1)))
        import torch, bevops.torch
        x = torch.ones(1, 3)
    """
    assert in_new_process(program).startswith("tensor(")
