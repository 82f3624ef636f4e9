"""Runs a sample on NumPy arrays, which have no gradients."""

from bevops import get_num_threads, set_num_threads
from bevops.check.results import Result, as_tuple
from bevops.check.sample import Sample

__all__ = ["get_num_threads", "run", "set_num_threads"]


def run(sample: Sample) -> list[Result]:
    outputs = as_tuple(sample.case(*sample.inputs(lambda array, dtype: array.astype(dtype))))
    return [Result(f"result {i}", array.dtype.name, array) for i, array in enumerate(outputs)]
