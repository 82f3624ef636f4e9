import argparse
import re
import sys
from pathlib import Path

import bevops
import numpy as np
import torch

from bench import report, scaling
from bench.case import Case, Setting
from bench.cases import FAMILIES
from bench.measure import copy_bandwidth, measure, use_threads


def parse_arguments() -> argparse.Namespace:
    parser = argparse.ArgumentParser("python -m bench", description="Time bevops beside its peers.")
    add = parser.add_argument
    add("--filter", default="", help="a regular expression over 'operator: workload'")
    add("--data", type=Path, help="a folder of real sweeps and boxes (see docs/performance.md)")
    add("--device", type=torch.device, default="cpu")
    add("--threads", type=int, default=bevops.get_num_threads())
    add("--vector-target", choices=bevops.vector_targets(), default=bevops.vector_target())
    add(
        "--drawn",
        type=int,
        metavar="N",
        help="N random shapes for each operator, not the listed ones",
    )
    add("--seed", type=int, default=0, help="for --drawn")
    add("--scaling", action="store_true", help="small calls, threads and tenfold sizes; no peers")
    add("--turns", type=int, default=3)
    add("--output", type=Path, default="build/bench/results", help="for .md, .json and .png")
    return parser.parse_args()


def choose_cases(options: argparse.Namespace, setting: Setting) -> list[Case]:
    if options.drawn:
        cases = [
            family.drawn(np.random.default_rng([options.seed, index]), setting)
            for family in FAMILIES
            for index in range(options.drawn)
        ]
    else:
        cases = [case for family in FAMILIES for case in family.listed(setting)]
    return [case for case in cases if re.search(options.filter, f"{case.operator}: {case.name}")]


def main() -> int:
    options = parse_arguments()
    setting = Setting(options.device, options.data)
    use_threads(options.threads)
    bevops.set_vector_target(options.vector_target)
    if options.scaling:
        print(scaling.tables(setting, options.threads))
        return 0
    cases = choose_cases(options, setting)
    if not cases:
        sys.exit(f"No workload matches {options.filter!r}.")

    bandwidth = copy_bandwidth(setting)
    results = []
    for number, case in enumerate(cases, 1):
        print(f"[{number}/{len(cases)}] {case.operator}: {case.name}", file=sys.stderr)
        results.append(measure(case, setting, options.turns))

    machine = report.describe_machine(setting, bandwidth)
    print(f"\n{machine}\n\n{report.table(results, bandwidth)}\n")
    for name, reason in sorted({item for each in results for item in each.absent_peers.items()}):
        print(f"Left out {name}: {reason}")
    report.write_files(results, machine, bandwidth, options.output)
    print(f"{sum(result.met for result in results)} of {len(results)} targets met.")
    return 0


if __name__ == "__main__":
    sys.exit(main())
