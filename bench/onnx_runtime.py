"""Times bevops's library inside ONNX Runtime: `python -m bench.onnx_runtime`."""

import argparse
import json
import tempfile
from collections import defaultdict
from collections.abc import Callable, Iterable
from functools import partial
from pathlib import Path
from typing import Any

import bevops.onnx
import onnxruntime
import torch
from bevops.onnx.nodes import DOMAIN, VERSION
from onnx import NodeProto, helper
from torch import Tensor

from bench import onnx_layer, onnx_peers, report
from bench.case import Setting
from bench.measure import best_times, check_agreement, copy_bandwidth, use_threads

SETTING = Setting(torch.device("cpu"), None)
LAYER_TARGET = 3


def _session(model: bytes | Path, library: bool, profile: Path | None = None) -> Any:
    options = onnxruntime.SessionOptions()
    options.intra_op_num_threads = torch.get_num_threads()
    # Or its idle threads would slow the next contender.
    options.add_session_config_entry("session.force_spinning_stop", "1")
    if library:
        options.register_custom_ops_library(bevops.onnx.library_path())
    if profile:
        options.enable_profiling, options.profile_file_prefix = True, str(profile)
    return onnxruntime.InferenceSession(model, options)


def _runner(session: Any, tensors: Iterable[Tensor]) -> Callable[[], Any]:
    fed = zip(session.get_inputs(), tensors, strict=True)
    return partial(session.run, None, {entry.name: t.contiguous().numpy() for entry, t in fed})


def _node_runner(node: NodeProto, pair: onnx_peers.Pair) -> Callable[[], Any]:
    def described(name: str, like: Tensor, shape: Any) -> Any:
        dtype = helper.np_dtype_to_tensor_dtype(like.numpy().dtype)
        return helper.make_tensor_value_info(name, dtype, shape)

    tensors = {name: pair.tensors[name] for name in node.input}
    inputs = [described(name, tensor, tensor.shape) for name, tensor in tensors.items()]
    result = described("y", torch.empty(0, dtype=pair.dtype), None)
    model = helper.make_model(
        helper.make_graph([node], "pair", inputs, [result]),
        opset_imports=[helper.make_opsetid("", 20), helper.make_opsetid(DOMAIN, VERSION)],
        ir_version=10,
    )
    return _runner(_session(model.SerializeToString(), node.domain == DOMAIN), tensors.values())


def _print_row(*cells: str) -> None:
    print("|", " | ".join(cells), "|", flush=True)


def _print_head(*cells: str) -> None:
    print()
    _print_row(*cells)
    _print_row(*["---"] * len(cells))


def _contest(
    label: str,
    ours: Callable[[], Any],
    theirs: Callable[[], Any],
    turns: int,
    answer: Callable[[Any], Any] = lambda result: result,
) -> tuple[float, list[str]]:
    """How many times as fast ours is, and the cells that say so."""
    check_agreement(label, ours()[0], answer(theirs()[0]), 1e-3)
    times = best_times({"ours": ours, "theirs": theirs}, SETTING, turns)
    ratio = times["theirs"] / times["ours"]
    return ratio, [*map(report._duration, times.values()), f"{ratio:.1f}x"]


def _share_of_library(profile: Path) -> float:
    """Of the time in all nodes, each at its fastest."""
    fastest: dict[tuple[str, str], float] = defaultdict(lambda: float("inf"))
    for event in json.loads(profile.read_text()):
        if event["name"].endswith("_kernel_time"):
            node = event["name"], event["args"]["op_name"]
            fastest[node] = min(fastest[node], event["dur"])
    # The types of standard nodes have capitals.
    return sum(time for (_, kind), time in fastest.items() if kind.islower()) / sum(
        fastest.values()
    )


def _time_layer(name: str, turns: int) -> float:
    sizes = onnx_layer.MODELS[name]
    layer, arguments = onnx_layer.EncoderLayer(sizes).eval(), onnx_layer.arguments(sizes)
    with tempfile.TemporaryDirectory() as folder:
        path = Path(folder, "layer.onnx")
        bevops.onnx.export(layer, arguments, path)
        sessions = [
            _session(path, library, Path(folder, str(library))) for library in (True, False)
        ]
        ours, theirs = (_runner(session, arguments) for session in sessions)
        ratio, cells = _contest(name, ours, theirs, turns)
        profiles = [Path(session.end_profiling()) for session in sessions]
        share = _share_of_library(profiles[0])
    _print_row(f"{name}, {sizes.side}x{sizes.side} queries", *cells, f"{share:.0%}")
    return ratio


def _time_pair(pair: onnx_peers.Pair, turns: int) -> float:
    ours, theirs = (_node_runner(node, pair) for node in (pair.ours, pair.theirs))
    ratio, cells = _contest(pair.workload, ours, theirs, turns, pair.answer)
    _print_row(f"`{pair.ours.op_type}`", f"`{pair.theirs.op_type}`", pair.workload, *cells)
    return ratio


def main() -> None:
    parser = argparse.ArgumentParser("python -m bench.onnx_runtime", description=__doc__)
    parser.add_argument("--threads", type=int, default=bevops.get_num_threads())
    parser.add_argument("--turns", type=int, default=3)
    models = list(onnx_layer.MODELS)
    parser.add_argument("--layers", nargs="*", choices=models, default=models)
    options = parser.parse_args()
    use_threads(options.threads)
    torch.manual_seed(0)
    machine = report.describe_machine(SETTING, copy_bandwidth(SETTING))
    print(f"{machine}; ONNX Runtime {onnxruntime.__version__}")

    _print_head("BEVFormer", "With the library", "Portable", "Ratio", "Share of bevops's nodes")
    met = [_time_layer(name, options.turns) >= LAYER_TARGET for name in options.layers]
    _print_head("Operator", "The runtime's", "Workload", "bevops", "Its time", "Ratio")
    met += [_time_pair(pair, options.turns) >= 1 for pair in onnx_peers.pairs()]
    print(f"\n{sum(met)} of {len(met)} targets met.")


if __name__ == "__main__":
    main()
