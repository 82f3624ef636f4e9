"""Which workloads a run takes."""

import multiprocessing
import re
from concurrent.futures import ProcessPoolExecutor
from contextlib import suppress
from dataclasses import dataclass

import numpy as np
import torch

from bench.case import Case, Setting
from bench.workloads import MODULES


@dataclass(frozen=True)
class Selection:
    setting: Setting
    pattern: str
    drawn: int | None
    seed: int

    def cases(self) -> list[Case]:
        if self.drawn:
            cases = [
                family.drawn(np.random.default_rng([self.seed, index]), self.setting)
                for family in MODULES
                for index in range(self.drawn)
            ]
        else:
            cases = [case for family in MODULES for case in family.listed(self.setting)]
        return [case for case in cases if re.search(self.pattern, f"{case.operator}: {case.name}")]


def _compile(selection: Selection, index: int) -> None:
    torch.set_num_threads(1)
    torch.manual_seed(0)
    # The timed run meets the same failure, and reports it.
    with suppress(Exception):
        for name, set_up in selection.cases()[index].build().peers.items():
            if "compiled" in name:
                set_up().run()
    torch.cuda.empty_cache()


def compile_peers(selection: Selection, jobs: int) -> None:
    """Fills torch.compile's cache on disk, which takes longer than all the timing."""
    count = len(selection.cases())
    with ProcessPoolExecutor(jobs, multiprocessing.get_context("spawn")) as pool:
        list(pool.map(_compile, [selection] * count, range(count)))
