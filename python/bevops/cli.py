"""The `bevops` command."""

import argparse
import sys
from collections.abc import Sequence
from pathlib import Path

import bevops
from bevops import _native
from bevops.check import command as check
from bevops.compat import _launch
from bevops.demo import scene
from bevops.sweeps import FORWARD_AXES, read_sweep, simulate_sweep
from bevops.sweeps.errors import SweepError


def info() -> None:
    print(f"bevops         {bevops.__version__}")
    print(f"vector target  {bevops.vector_target()} (of {', '.join(bevops.vector_targets())})")
    print(f"threads        {bevops.get_num_threads()}")
    print(f"CUDA           {_native.cuda_state()}")


def demo(sweep: Path | None, output: Path, columns: int | None, forward: str | None) -> bool:
    from bevops.demo import picture  # the other commands need no Pillow

    points = read_sweep(sweep, columns, forward, report=print) if sweep else simulate_sweep()
    print(f"{sweep or 'Simulated street'}: {len(points):,} points\n")
    result = scene.analyse(points)
    print(f"{'operator':<28}{'time':>10}{'NumPy':>11}  check  work")
    for step in result.steps:
        times = f"{step.seconds * 1e3:>7.3f} ms{step.reference_seconds * 1e3:>8.1f} ms"
        print(f"{step.operator:<28}{times}  {'ok' if step.agrees else 'WRONG':<7}{step.work}")
    output.write_bytes(picture.draw(result))
    print(f"\nNumPy is the plain reference that each result is checked against. Picture: {output}")
    return all(step.agrees for step in result.steps)


def main(arguments: Sequence[str] | None = None) -> int:
    parser = argparse.ArgumentParser("bevops", description="Operators for driving perception.")
    commands = parser.add_subparsers(dest="command", required=True)
    commands.add_parser("info", help="show the version, vector target, threads and CUDA state")
    check.add_arguments(
        commands.add_parser("check", help="run every operator on a device, and compare the results")
    )
    _launch.add_arguments(
        commands.add_parser("run", help="run a program with its operator libraries on bevops")
    )
    shown = commands.add_parser("demo", help="take a LiDAR sweep through the operators")
    shown.add_argument(
        "sweep",
        nargs="?",
        type=Path,
        help="a .bin, .npy, .pcd or .ply file; default: simulated",
    )
    shown.add_argument(
        "--columns", type=int, help="float32 values for each point of a .bin; default: guessed"
    )
    shown.add_argument(
        "--forward",
        choices=FORWARD_AXES,
        help="the file's forward axis, as in --forward=-y; nuScenes has y; default: x",
    )
    shown.add_argument(
        "-o", "--output", type=Path, default="bevops_demo.png", help="the PNG to write"
    )
    options = parser.parse_args(arguments)
    if options.command == "check":
        return check.run(options)
    if options.command == "run":
        return _launch.run(options)
    if options.command == "info":
        info()
        return 0
    if options.output.suffix.lower() != ".png":
        parser.error(f"--output must be a .png file, got {options.output}")
    if not options.sweep and (options.columns is not None or options.forward):
        parser.error("--columns and --forward describe a sweep's file, but none was given")
    try:
        return 0 if demo(options.sweep, options.output, options.columns, options.forward) else 1
    except SweepError as error:
        print(f"bevops: {options.sweep}: {error}", file=sys.stderr)
    except OSError as error:
        print(f"bevops: {error.filename}: {error.strerror}", file=sys.stderr)
    return 2
