"""Runs trials in a child process, so that the check outlives a crash, a hang or a dead context."""

import multiprocessing
import time
from contextlib import suppress
from typing import Any

from bevops.check.device import Device, UnusableDeviceError
from bevops.check.on_cpu import Cpu, has_torch
from bevops.check.trials import Outcome, Trial, run_trial


class Worker:
    def __init__(self, device: str, quick: bool, timeout: float) -> None:
        # CUDA does not survive a fork.
        context = multiprocessing.get_context("spawn")
        self._pipe, far_end = context.Pipe()
        self._process = context.Process(target=_serve, args=(far_end, device, quick), daemon=True)
        self._process.start()
        far_end.close()
        self._timeout = timeout
        try:
            answer = self._pipe.recv()
        except EOFError:
            answer = UnusableDeviceError(f"{self._ending()} while it opened {device}")
        if isinstance(answer, UnusableDeviceError):
            self.close()
            raise answer
        self.description: dict[str, str] = answer

    def run(self, trial: Trial) -> Outcome:
        start = time.perf_counter()
        try:
            self._pipe.send(trial)
            if self._pipe.poll(self._timeout):
                outcome: Outcome = self._pipe.recv()
                return outcome
            self._process.kill()
            fault = f"no answer in {self._timeout:g} s"
        except (EOFError, ConnectionError):
            fault = self._ending()
        return Outcome(time.perf_counter() - start, [fault], raised=True)

    def close(self) -> None:
        # A sanitizer reports as the child exits, so the child may leave by itself first.
        self._pipe.close()
        self._process.join(self._timeout)
        self._process.kill()

    def _ending(self) -> str:
        self._process.join()
        code = self._process.exitcode or 0
        return f"the process ended with {f'signal {-code}' if code < 0 else f'status {code}'}"


def _open(device: str, quick: bool) -> Device:
    if device == "cpu":
        return Cpu()
    if not has_torch():
        raise UnusableDeviceError(f"{device} needs PyTorch, which is not installed")
    from bevops.check.on_cuda import Cuda

    return Cuda(device, quick)


def _serve(pipe: Any, name: str, quick: bool) -> None:
    with suppress(EOFError, ConnectionError, KeyboardInterrupt):
        try:
            device = _open(name, quick)
        except UnusableDeviceError as error:
            pipe.send(error)
            return
        pipe.send(device.describe())
        while True:
            pipe.send(run_trial(pipe.recv(), device))
