"""The check's lines, and the block that ends it."""

import platform

import numpy as np

import bevops
from bevops import _native
from bevops.check.cases import CASES
from bevops.check.trials import Outcome, Trial

_LABEL_WIDTH = max(map(len, CASES)) + 2
_FAULTS_SHOWN = 30


def print_line(trial: Trial, outcome: Outcome | None) -> None:
    start = f"{trial.label:<{_LABEL_WIDTH}}{trial.dtype:<9}"
    if outcome is None:
        print(f"{start}{'':>9}  skipped after the error above", flush=True)
        return
    verdict = "FAILED" if outcome.faults else "ok"
    lines = [f"{start}{outcome.seconds * 1e3:>6.0f} ms  {verdict}", *outcome.faults]
    print("\n    ".join(lines), flush=True)


def print_block(
    device: str, description: dict[str, str], outcomes: dict[Trial, Outcome | None], seconds: float
) -> None:
    ran = {trial: outcome for trial, outcome in outcomes.items() if outcome}
    failed = [f"{t.label} {t.dtype}: {each.faults[0]}" for t, each in ran.items() if each.faults]
    counts = f"{len(ran) - len(failed)} passed, {len(failed)} failed"
    lines = {
        "bevops": bevops.__version__,
        "system": platform.platform(),
        "Python": f"{platform.python_version()}, NumPy {np.__version__}",
        "CPU": f"{', '.join(bevops.vector_targets())}; {bevops.get_num_threads()} threads",
        "CUDA": _native.cuda_state(),
        **description,
        "device": device,
        "result": f"{counts}, {len(outcomes) - len(ran)} skipped, in {seconds:.0f} s",
    }
    print("\nFor a bug report:\n\n```")
    for key, value in lines.items():
        print(f"{key:<10}{value}")
    for fault in failed[:_FAULTS_SHOWN]:
        print(fault)
    if len(failed) > _FAULTS_SHOWN:
        print(f"and {len(failed) - _FAULTS_SHOWN} more")
    print("```")
