"""A trial is one line of the check: a case in one type, at two sizes, in every way."""

import re
import time
from typing import NamedTuple

from bevops.check.cases import CASES
from bevops.check.device import Device, DifferenceError
from bevops.check.on_cpu import has_torch
from bevops.check.results import differences
from bevops.check.sample import Sample

_SMALL_SIZE = 2


class Trial(NamedTuple):
    label: str
    dtype: str


class Outcome(NamedTuple):
    seconds: float
    faults: list[str]
    raised: bool = False  # and so may have ended the CUDA context


def list_trials(pattern: re.Pattern[str]) -> list[Trial]:
    lacking = () if has_torch() else ("bfloat16",)
    return [
        Trial(label, dtype)
        for label, case in CASES.items()
        for dtype in case.dtypes()
        if dtype not in lacking and pattern.search(f"{label} {dtype}")
    ]


def run_trial(trial: Trial, device: Device) -> Outcome:
    case, start = CASES[trial.label], time.perf_counter()
    faults: list[str] = []
    for size in (_SMALL_SIZE, case.large_size):
        sample, place = Sample(case, trial.dtype, size), f"size {size}, on the CPU"
        try:
            expected = device.expected(sample)
            for name, way in device.ways(sample).items():
                place = f"size {size}, {name}"
                try:
                    faults += [f"{place}: {text}" for text in differences(way(sample), expected)]
                except DifferenceError as difference:
                    faults.append(f"{place}: {difference}")
        except Exception as error:
            faults.append(f"{place}: {_first_cause(error)}")
            return Outcome(time.perf_counter() - start, faults, raised=True)
    return Outcome(time.perf_counter() - start, faults)


def _first_cause(error: BaseException) -> str:
    """After one CUDA error, cleaning up raises others."""
    while error.__context__ is not None and not error.__suppress_context__:
        error = error.__context__
    first_line = str(error).partition("\n")[0]
    return f"{type(error).__name__}: {first_line}"
