"""A workload before and after the switch. `install()` is for good, so each side is a process."""

import multiprocessing
import os
import time
from concurrent.futures import ProcessPoolExecutor
from contextlib import contextmanager
from importlib import import_module

_workload = None


def _prepare(switched, library, build):
    global _workload
    if library == "mmcv":
        # conda-forge's OpenCV would let OpenMP shrink its teams under load. PyTorch then runs on
        # one thread, and a convolution's backward pass can wait for ever for the other.
        os.environ["OPENCV_FOR_OPENMP_DYNAMIC_DISABLE"] = "1"
        import mmcv

        # mmdetection3d refuses 2.2 by its number, and no earlier build takes PyTorch 2.5.
        mmcv.__version__ = "2.1.0"
    adapter = import_module(f"bevops.compat.{library}")
    if switched and library != "transformers":
        adapter.install()
    _workload = build()
    if switched and library == "transformers":
        adapter.switch(_workload.model)


def _run(step):
    # The other side's OpenMP threads spin for up to 0.2 s after its turn.
    time.sleep(0.25)
    start = time.perf_counter()
    results = getattr(_workload, step)()
    seconds = time.perf_counter() - start
    return {name: tensor.numpy() for name, tensor in results.items()}, seconds


@contextmanager
def both_sides(library, build):
    """Gives a function that runs a step on each side in turn, for two (results, seconds) pairs."""
    spawn = multiprocessing.get_context("spawn")
    with (
        ProcessPoolExecutor(1, spawn, _prepare, (False, library, build)) as before,
        ProcessPoolExecutor(1, spawn, _prepare, (True, library, build)) as after,
    ):
        yield lambda step: [side.submit(_run, step).result() for side in (before, after)]
