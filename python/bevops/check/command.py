"""The arguments and the course of `bevops check`."""

import argparse
import re
import sys
import time

from bevops.check import report
from bevops.check.device import UnusableDeviceError
from bevops.check.trials import Outcome, Trial, list_trials
from bevops.check.worker import Worker


def add_arguments(parser: argparse.ArgumentParser) -> None:
    add = parser.add_argument
    add("--device", type=_device, default="cpu", help="cpu (the default), cuda or cuda:N")
    add("--filter", type=_pattern, default="", help="a regular expression over 'case type'")
    add("--quick", action="store_true", help="leave out the side stream and the graph")
    add("--timeout", type=_seconds, default=60, help="seconds until a line counts as hung (60)")


def run(options: argparse.Namespace) -> int:
    """The exit status: 1 on any fault, and 2 if the check cannot start."""
    trials = list_trials(options.filter)
    if not trials:
        print(f"bevops: no case matches {options.filter.pattern!r}", file=sys.stderr)
        return 2
    start = time.perf_counter()
    try:
        worker = Worker(options.device, options.quick, options.timeout)
    except UnusableDeviceError as error:
        print(f"bevops: {error}", file=sys.stderr)
        return 2
    outcomes = _run_trials(trials, worker, options)
    report.print_block(options.device, worker.description, outcomes, time.perf_counter() - start)
    return 0 if all(outcome and not outcome.faults for outcome in outcomes.values()) else 1


def _run_trials(
    trials: list[Trial], worker: Worker, options: argparse.Namespace
) -> dict[Trial, Outcome | None]:
    """A new worker takes seconds, so after an error the case's other types are skipped."""
    outcomes: dict[Trial, Outcome | None] = dict.fromkeys(trials)
    broken_case = None
    try:
        for trial in trials:
            if trial.label != broken_case:
                if broken_case is not None:
                    worker.close()
                    worker = Worker(options.device, options.quick, options.timeout)
                outcome = outcomes[trial] = worker.run(trial)
                broken_case = trial.label if outcome.raised else None
            report.print_line(trial, outcomes[trial])
    except UnusableDeviceError as error:
        print(f"bevops: the device is lost: {error}", file=sys.stderr)
    finally:
        worker.close()
    return outcomes


def _device(text: str) -> str:
    if not re.fullmatch("cpu|cuda(:(0|[1-9][0-9]?))?", text):
        raise argparse.ArgumentTypeError(f"must be cpu, cuda or cuda:N, got {text!r}")
    return text


def _pattern(text: str) -> re.Pattern[str]:
    try:
        return re.compile(text)
    except re.error as error:
        raise argparse.ArgumentTypeError(f"{text!r} is no regular expression: {error}") from None


def _seconds(text: str) -> float:
    if not 0 < float(text) <= 86400:
        raise argparse.ArgumentTypeError(f"must be above 0 and at most a day, got {text!r}")
    return float(text)
