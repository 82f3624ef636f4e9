"""Compares each vector target, on every thread, with the narrowest on one thread."""

from dataclasses import replace
from functools import partial
from importlib import import_module
from importlib.util import find_spec

import bevops
from bevops.check.device import Way
from bevops.check.results import Result
from bevops.check.sample import Sample


def has_torch() -> bool:
    return find_spec("torch") is not None


class Cpu:
    def __init__(self) -> None:
        self._framework = import_module(f"bevops.check.with_{'torch' if has_torch() else 'numpy'}")
        self._threads = self._framework.get_num_threads()

    def describe(self) -> dict[str, str]:
        if not has_torch():
            return {"left out": "gradients and bfloat16, since PyTorch is not installed"}
        return {"PyTorch": self._framework.torch.__version__}

    def expected(self, sample: Sample) -> list[Result]:
        return self._run(bevops.vector_targets()[-1], 1, sample)

    def ways(self, sample: Sample) -> dict[str, Way]:
        targets = bevops.vector_targets()
        ways: dict[str, Way] = {name: partial(self._run, name, self._threads) for name in targets}
        return ways | {"strided": lambda sample: ways[targets[0]](replace(sample, strided=True))}

    def _run(self, target: str, threads: int, sample: Sample) -> list[Result]:
        bevops.set_vector_target(target)
        self._framework.set_num_threads(threads)
        results: list[Result] = self._framework.run(sample)
        return results
