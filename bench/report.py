"""Results as a Markdown table, JSON and a chart."""

import json
import platform
import re
from dataclasses import asdict
from pathlib import Path

import bevops
import torch

from bench.case import Setting
from bench.measure import Result


def describe_machine(setting: Setting, bandwidth: float) -> str:
    models = re.findall(r"model name\s*: (.*)", Path("/proc/cpuinfo").read_text())
    processor = models[0] if models else platform.machine()
    hardware = (
        torch.cuda.get_device_name(setting.device)
        if setting.on_gpu
        else f"{processor}, {torch.get_num_threads()} threads, {bevops.vector_target()}"
    )
    return f"{hardware}; copies {bandwidth / 1e9:.0f} GB/s; PyTorch {torch.__version__}"


def _duration(seconds: float | None) -> str:
    if seconds is None:
        return ""
    return (
        f"{seconds * 1e6:.3g} µs"
        if seconds < 999e-6
        else f"{seconds:.3g} s"
        if seconds >= 0.999
        else f"{seconds * 1e3:.3g} ms"
    )


def _row(result: Result, bandwidth: float) -> list[str]:
    others = ", ".join(
        f"{name} {seconds / result.seconds:.3g}x"
        for name, seconds in result.peer_seconds.items()
        if name != result.peer
    )
    return [
        result.operator,
        result.name,
        _duration(result.seconds),
        _duration(result.numpy_seconds),
        f"{result.peer} {_duration(result.peer_seconds[result.peer])}" if result.peer else "",
        f"**{result.ratio:.3g}x**" if result.ratio else "",
        f"{result.target:g}x{'' if result.met else ' MISSED'}" if result.peer else "",
        others,
        f"{result.extra_bytes / 1e6:.1f} of {result.bytes_moved / 1e6:.1f}",
        f"{result.bytes_moved / result.seconds / bandwidth:.0%}",
    ]


def table(results: list[Result], bandwidth: float) -> str:
    heads = ["Operator", "Workload", "Time", "From NumPy", "Peer", "Ratio", "Target", "Other peers"]
    heads += ["Extra MB, of inputs and outputs", "Of copy speed"]
    rows = [heads, ["---"] * len(heads), *(_row(result, bandwidth) for result in results)]
    return "\n".join(f"| {' | '.join(row)} |" for row in rows)


def _draw_chart(results: list[Result], machine: str, path: Path) -> None:
    from matplotlib.figure import Figure

    shown = [result for result in reversed(results) if result.peer_seconds]
    ratios = [min(result.peer_seconds.values()) / result.seconds for result in shown]
    figure = Figure(figsize=(10, 1.2 + 0.24 * len(shown)), layout="constrained")
    axes = figure.subplots()
    bars = axes.barh(
        range(len(shown)),
        [ratio - 1 for ratio in ratios],
        left=1,
        color=["#2a7ab0" if result.met else "#c0392b" for result in shown],
    )
    axes.bar_label(bars, [f"{ratio:.3g}x" for ratio in ratios], padding=3, fontsize=8)
    axes.set_yticks(range(len(shown)), [f"{r.operator}: {r.name}" for r in shown], fontsize=8)
    axes.set(xscale="log", xlabel="fastest peer's time over bevops's")
    axes.margins(x=0.1, y=0.01)
    figure.suptitle(machine, fontsize=9)
    figure.savefig(path, dpi=100)


def write_tables(results: list[Result], machine: str, bandwidth: float, stem: Path) -> None:
    stem.parent.mkdir(parents=True, exist_ok=True)
    stem.with_suffix(".md").write_text(f"{machine}\n\n{table(results, bandwidth)}\n")
    record = {"machine": machine, "bandwidth": bandwidth, "results": list(map(asdict, results))}
    stem.with_suffix(".json").write_text(json.dumps(record, indent=1))


def write_chart(results: list[Result], machine: str, stem: Path) -> None:
    try:
        _draw_chart(results, machine, stem.with_suffix(".png"))
    except ImportError:
        print("No chart: matplotlib is not installed.")
