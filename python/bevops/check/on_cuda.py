"""Compares a GPU with the CPU."""

from dataclasses import replace

import torch
from torch import Tensor

from bevops import _native, schema
from bevops.check.device import DifferenceError, UnusableDeviceError, Way
from bevops.check.results import Result, differences
from bevops.check.sample import Sample
from bevops.check.with_torch import read, results_and_gradients, run, tensors_of

# About 10 ms: longer than it takes to launch an operator and its gradient.
_DELAY_CYCLES = 20_000_000


class Cuda:
    def __init__(self, name: str, quick: bool) -> None:
        index = torch.device(name).index or 0
        if not _native.cuda_state().startswith("built;"):
            raise UnusableDeviceError(f"CUDA: {_native.cuda_state()}")
        if index >= torch.cuda.device_count():
            raise UnusableDeviceError(f"PyTorch {torch.__version__} finds no {name}")
        torch.cuda.set_device(index)
        self._quick = quick
        self._stream = torch.cuda.Stream()

    def describe(self) -> dict[str, str]:
        lines = {"PyTorch": f"{torch.__version__}, for CUDA {torch.version.cuda}"}
        return lines | {"left out": "the side stream and the graph"} if self._quick else lines

    def expected(self, sample: Sample) -> list[Result]:
        return run(sample)

    def ways(self, sample: Sample) -> dict[str, Way]:
        ways: dict[str, Way] = {
            "plain": lambda sample: run(sample, "cuda"),
            "strided": lambda sample: run(replace(sample, strided=True), "cuda"),
            "deterministic": _twice_deterministically,
        }
        if _metadata_positions(sample, tensors_of(sample, "cpu")):
            ways["CPU metadata"] = _with_cpu_metadata
        if not self._quick:
            ways["side stream"] = self._on_side_stream
        if not self._quick and sample.case.fits_a_graph():
            ways["graph"] = self._in_graph
        return ways

    def _on_side_stream(self, sample: Sample) -> list[Result]:
        with torch.cuda.stream(self._stream):
            inputs, real = _decoys(sample), tensors_of(sample, "cuda")
            # Work on any other stream would run meanwhile, and so read the decoys.
            torch.cuda._sleep(_DELAY_CYCLES)
            _overwrite(inputs, real)
            return read(sample, inputs, results_and_gradients(sample.case, inputs))

    def _in_graph(self, sample: Sample) -> list[Result]:
        with torch.cuda.stream(self._stream):
            inputs, graph = _decoys(sample), torch.cuda.CUDAGraph()
            results_and_gradients(sample.case, inputs)  # loads the kernels
            self._stream.synchronize()
            torch.cuda.empty_cache()  # of earlier graphs, whose memory nothing else can use
            graph.capture_begin()
            try:
                found = results_and_gradients(sample.case, inputs)
            finally:
                graph.capture_end()
            graph.replay()  # leaves sums and counters that the next replay must clear
            _overwrite(inputs, tensors_of(sample, "cuda"))
            graph.replay()
            return read(sample, inputs, found)


def _decoys(sample: Sample) -> list[Tensor]:
    return tensors_of(replace(sample, seed=sample.seed + 1), "cuda")


def _overwrite(inputs: list[Tensor], values: list[Tensor]) -> None:
    for tensor, value in zip(inputs, values, strict=True):
        tensor.detach().copy_(value.detach())


def _metadata_positions(sample: Sample, inputs: list[Tensor]) -> list[int]:
    metadata = {entry.name for entry in schema(sample.case.name).inputs if entry.metadata}
    return [i for i, name in enumerate(sample.case.input_names(len(inputs))) if name in metadata]


def _with_cpu_metadata(sample: Sample) -> list[Result]:
    inputs = tensors_of(sample, "cuda")
    for i in _metadata_positions(sample, inputs):
        inputs[i] = inputs[i].cpu()
    return read(sample, inputs, results_and_gradients(sample.case, inputs))


def _twice_deterministically(sample: Sample) -> list[Result]:
    """PyTorch then also fills new memory with NaN, which shows what a kernel leaves unwritten."""
    # The public switch imports the compiler, which takes seconds in each new process.
    torch._C._set_deterministic_algorithms(True)
    try:
        first, second = run(sample, "cuda"), run(sample, "cuda")
    finally:
        torch._C._set_deterministic_algorithms(False)
    if changes := differences(second, first, exact=True):
        raise DifferenceError(f"on a second run, {changes[0]}")
    return first
