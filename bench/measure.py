"""Times contenders in turns, after checking that they agree."""

import ctypes
import re
import time
from collections.abc import Callable
from dataclasses import dataclass
from functools import partial
from pathlib import Path
from typing import Any

import bevops
import numpy as np
import torch

from bench.case import Case, Contest, Setting

# Peers round differently at pixel edges and search radii, and some miss a rare box pair.
ALLOWED_SHARE_OF_DISAGREEMENT = 0.01
# Lets the last contender's threads stop spinning.
PAUSE_SECONDS = 0.02
TURN_SECONDS = 0.1
# A GPU has no such threads, and its times vary less.
GPU_TURN_SECONDS = 0.02
# A contender that needs longer than this for one call gets one turn.
SLOW_SECONDS = 1.0


@dataclass
class Result:
    operator: str
    name: str
    seconds: float
    numpy_seconds: float | None
    peer_seconds: dict[str, float]
    peer: str | None  # the fastest of those that `target` is about
    ratio: float | None
    target: float
    met: bool
    bytes_moved: int  # inputs and outputs
    extra_bytes: int  # at the peak, beyond inputs and outputs
    absent_peers: dict[str, str]  # and why


def tensors_in(value: Any) -> list[torch.Tensor]:
    if isinstance(value, tuple | list):
        return [tensor for item in value for tensor in tensors_in(item)]
    return [torch.as_tensor(value)] if isinstance(value, torch.Tensor | np.ndarray) else []


def check_agreement(label: str, ours: Any, theirs: Any, tolerance: float) -> None:
    for a, b in zip(tensors_in(ours), tensors_in(theirs), strict=True):
        if a.shape != b.shape:
            raise AssertionError(f"{label}: shapes {tuple(a.shape)} and {tuple(b.shape)} differ")
        a, b = a.detach().float(), b.detach().float().to(a.device)
        share = ((a - b).abs() <= tolerance * b.abs().max()).logical_not().float().mean().item()
        if share > ALLOWED_SHARE_OF_DISAGREEMENT:
            raise AssertionError(f"{label}: {share:.1%} of the values differ")


def _time_once(run: Callable[[], Any], setting: Setting) -> float:
    if not setting.on_gpu:
        start = time.perf_counter()
        run()
        return time.perf_counter() - start
    begin, end = (torch.cuda.Event(enable_timing=True) for _ in range(2))
    # Work queued ahead hides the host's time, so that the events measure the device's.
    torch.cuda._sleep(1_000_000)
    begin.record()
    run()
    end.record()
    end.synchronize()
    return float(begin.elapsed_time(end)) / 1000


def best_times(
    contenders: dict[str, Callable[[], Any]], setting: Setting, turns: int
) -> dict[str, float]:
    best = dict.fromkeys(contenders, float("inf"))
    for _ in range(turns):
        for name, run in contenders.items():
            if SLOW_SECONDS < best[name] < float("inf"):
                continue
            time.sleep(0 if setting.on_gpu else PAUSE_SECONDS)
            deadline = time.perf_counter() + (GPU_TURN_SECONDS if setting.on_gpu else TURN_SECONDS)
            while time.perf_counter() < deadline:
                best[name] = min(best[name], _time_once(run, setting))
    return best


def _resident_bytes(field: str) -> int:
    return 1024 * int(re.findall(rf"{field}:\s+(\d+)", Path("/proc/self/status").read_text())[0])


def _peak_bytes(run: Callable[[], Any], setting: Setting) -> int:
    if setting.on_gpu:
        torch.cuda.reset_peak_memory_stats()
        before = torch.cuda.memory_allocated()
        run()
        return torch.cuda.max_memory_allocated() - before
    ctypes.CDLL(None).malloc_trim(0)
    Path("/proc/self/clear_refs").write_text("5")  # resets the high-water mark
    before = _resident_bytes("VmRSS")
    result = run()
    peak = _resident_bytes("VmHWM") - before
    del result
    return peak


def _through_numpy(call: partial[Any]) -> Callable[[], Any] | None:
    tensors = tensors_in([*call.args, *call.keywords.values()])
    if any(t.is_cuda or t.requires_grad or t.dtype == torch.bfloat16 for t in tensors):
        return None
    if call.keywords.get("dtype") == torch.bfloat16:
        return None

    def convert(value: Any) -> Any:
        return value.numpy() if isinstance(value, torch.Tensor) else value

    keywords = {name: convert(value) for name, value in call.keywords.items()}
    return partial(call.func, *map(convert, call.args), **keywords)


def _agreeing_peers(
    case: Case, contest: Contest, ours: Any
) -> tuple[dict[str, Callable[[], Any]], dict[str, str]]:
    peers, absent = {}, {}
    for name, set_up in contest.peers.items():
        try:
            peer = set_up()
            theirs = peer.answer(peer.run())
        except KeyboardInterrupt:
            raise
        except BaseException as error:  # a Rust peer's panic is no Exception
            absent[name] = "not installed" if isinstance(error, ImportError) else repr(error)[:100]
            continue
        check_agreement(f"{case.name}, {name}", ours, theirs, contest.tolerance)
        peers[name] = peer.run
    return peers, absent


def measure(case: Case, setting: Setting, turns: int) -> Result:
    torch.manual_seed(0)
    contest = case.build()
    output = contest.ours()
    output_bytes = sum(tensor.nbytes for tensor in tensors_in(output))
    inputs = tensors_in([*contest.ours.args, *contest.ours.keywords.values()])
    answer = contest.answer(output)
    del output
    peers, absent = _agreeing_peers(case, contest, answer)
    del answer

    contenders: dict[str, Callable[[], Any]] = {"bevops": contest.ours, **peers}
    if through_numpy := _through_numpy(contest.ours):
        contenders["numpy"] = through_numpy
    times = best_times(contenders, setting, turns)
    seconds, numpy_seconds = times.pop("bevops"), times.pop("numpy", None)

    general = {name: t for name, t in times.items() if name not in case.peer_targets} or times
    fastest = min(general, key=general.__getitem__, default=None)
    return Result(
        operator=case.operator,
        name=case.name,
        seconds=seconds,
        numpy_seconds=numpy_seconds,
        peer_seconds=times,
        peer=fastest,
        ratio=times[fastest] / seconds if fastest else None,
        target=case.peer_targets.get(fastest or "", case.target),
        met=all(
            t / seconds >= case.peer_targets.get(name, case.target) for name, t in times.items()
        ),
        bytes_moved=output_bytes + sum(tensor.nbytes for tensor in inputs),
        extra_bytes=max(0, _peak_bytes(contest.ours, setting) - output_bytes),
        absent_peers=absent,
    )


def copy_bandwidth(setting: Setting) -> float:
    """Bytes read plus written per second, by a large copy into memory that is already mapped."""
    source = torch.ones(1 << 26, device=setting.device)
    target = torch.ones_like(source)
    return 2 * source.nbytes / best_times({"": partial(target.copy_, source)}, setting, 5)[""]


def use_threads(threads: int) -> None:
    torch.set_num_threads(threads)
    bevops.set_num_threads(threads)
