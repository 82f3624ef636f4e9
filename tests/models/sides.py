"""A workload before and after the switch. `install()` is for good, so each side is a process."""

import multiprocessing
import os
import time
from concurrent.futures import ProcessPoolExecutor
from contextlib import contextmanager
from importlib import import_module

import torch

_workload = None


def _prepare(switched, libraries, build, threads):
    global _workload
    if threads:
        torch.set_num_threads(threads)
    if "mmcv" in libraries:
        # conda-forge's OpenCV would let OpenMP shrink its teams under load. PyTorch then runs on
        # one thread, and a convolution's backward pass can wait for ever for the other.
        os.environ["OPENCV_FOR_OPENMP_DYNAMIC_DISABLE"] = "1"
        import mmcv

        # mmdetection3d refuses 2.2 by its number, and no earlier build takes PyTorch 2.5.
        mmcv.__version__ = "2.1.0"
    if "spconv" in libraries and not switched:
        # Its backward pass asks for a CUDA stream.
        import_module("spconv.pytorch.ops").get_current_stream = lambda: 0
    if switched:
        for library in sorted(set(libraries) - {"transformers"}):
            import_module(f"bevops.compat.{library}").install()
    _workload = build()
    if switched and "transformers" in libraries:
        import_module("bevops.compat.transformers").switch(_workload.model)


def _run(step):
    # The other side's OpenMP threads spin for up to 0.2 s after its turn.
    time.sleep(0.25)
    # One thread's processor time is its wall time, less what other programs took.
    clock = time.process_time if torch.get_num_threads() == 1 else time.perf_counter
    start = clock()
    results = getattr(_workload, step)()
    seconds = clock() - start
    return {name: tensor.numpy() for name, tensor in results.items()}, seconds


@contextmanager
def both_sides(libraries, build, threads=None):
    """Gives a function that runs a step on each side in turn, for two (results, seconds) pairs."""
    spawn, settings = multiprocessing.get_context("spawn"), (libraries.split(), build, threads)
    with (
        ProcessPoolExecutor(1, spawn, _prepare, (False, *settings)) as before,
        ProcessPoolExecutor(1, spawn, _prepare, (True, *settings)) as after,
    ):
        yield lambda step: [side.submit(_run, step).result() for side in (before, after)]
