"""Prints the best whole-model times before and after the switch."""

import argparse
from functools import partial
from pathlib import Path

import workloads
from sides import both_sides

MODELS = {
    "deformable_detr": ("transformers", lambda _: partial(workloads.deformable_detr, (480, 640))),
    "rt_detr": ("transformers", lambda _: partial(workloads.rt_detr, (640, 640))),
    "pointpillars": ("mmcv", lambda sweep: partial(workloads.PointPillars, sweep)),
    "second": (
        "mmcv spconv",
        lambda sweep: partial(workloads.PointPillars, sweep, workloads.SECOND),
    ),
    "fcos3d": ("mmcv", lambda sweep: partial(workloads.fcos3d, sweep, (448, 800))),
    "pointnet": ("torch_cluster", lambda sweep: partial(workloads.PointNet, sweep)),
}


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("models", nargs="+", choices=MODELS)
    parser.add_argument("--sweep", type=Path)
    parser.add_argument(
        "--steps", nargs="+", choices=["infer", "train"], default=["infer", "train"]
    )
    parser.add_argument("--rounds", type=int, default=5)
    parser.add_argument("--threads", type=int)
    arguments = parser.parse_args()
    sweep = workloads.load_sweep(arguments.sweep)
    for name in arguments.models:
        libraries, builder = MODELS[name]
        with both_sides(libraries, builder(sweep), arguments.threads) as run:
            for step in arguments.steps:
                rounds = [[seconds for _, seconds in run(step)] for _ in range(arguments.rounds)]
                before, after = map(min, zip(*rounds, strict=True))
                print(
                    f"{name:16} {step:6} {before:6.2f} s -> {after:6.2f} s  {before / after:.2f}x",
                    flush=True,
                )


if __name__ == "__main__":
    main()
