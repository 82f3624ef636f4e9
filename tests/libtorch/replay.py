"""Makes the calls in one file through the library's registration, and reports in another."""

import os
import signal
import sys
import warnings
from pathlib import Path

import torch

from tests.libtorch.calls import outcome, signatures
from tests.libtorch.library import register
from tests.support.heap import bytes_in_use

ROUNDS = 4


def bytes_leaked_by_a_round(calls):
    def repeat(rounds):
        for name, arguments in calls * rounds:
            outcome(name, arguments)
        return bytes_in_use()

    before = repeat(2)
    return (repeat(ROUNDS) - before) / ROUNDS


def overlap_many_boxes():
    boxes = torch.rand(1000, 5)
    torch.ops.bevops.boxes_overlap_bev(boxes, boxes)


def threads_started_by_a_large_call():
    torch.set_num_threads(3)
    torch.ones(1 << 20).sum()
    before = set(Path("/proc/self/task").iterdir())
    overlap_many_boxes()
    return len(set(Path("/proc/self/task").iterdir()) - before)


def exit_code_of_a_forked_call():
    child = os.fork()
    if child == 0:
        signal.alarm(60)
        overlap_many_boxes()
        os._exit(0)
    return os.waitstatus_to_exitcode(os.waitpid(child, 0)[1])


def complaint_of_a_backward_pass():
    boxes = torch.rand(2, 5, requires_grad=True)
    with warnings.catch_warnings():
        warnings.simplefilter("error")
        try:
            torch.ops.bevops.boxes_overlap_bev(boxes, boxes).sum().backward()
        except (RuntimeError, UserWarning) as complaint:
            return str(complaint)
    return ""


def error_of_a_late_import():
    try:
        import bevops.torch  # noqa: F401
    except RuntimeError as error:
        return str(error)
    return ""


def report(calls):
    statuses = [register(), register()]
    outcomes = {label: outcome(*call) for label, call in calls.items()}
    assert "bevops" not in sys.modules
    return {
        "statuses": statuses,
        "signatures": signatures(),
        "outcomes": outcomes,
        "leaked": bytes_leaked_by_a_round(list(calls.values())),
        "threads": threads_started_by_a_large_call(),
        "fork": exit_code_of_a_forked_call(),
        "backward": complaint_of_a_backward_pass(),
        "late import": error_of_a_late_import(),
    }


if __name__ == "__main__":
    torch.save(report(torch.load(sys.argv[1], weights_only=True)), sys.argv[2])
