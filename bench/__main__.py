import argparse
import sys
import traceback
from pathlib import Path

import bevops
import torch

from bench import report, scaling
from bench.case import Setting
from bench.measure import Result, copy_bandwidth, measure, use_threads
from bench.selection import Selection, compile_peers


def parse_arguments() -> argparse.Namespace:
    parser = argparse.ArgumentParser("python -m bench", description="Time bevops beside its peers.")
    add = parser.add_argument
    add("--filter", default="", help="a regular expression over 'operator: workload'")
    add(
        "--data",
        type=Path,
        help="a folder of real sweeps and boxes (see docs/guide/performance.md)",
    )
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
    add("--jobs", type=int, default=1, help="processes that compile the peers beforehand")
    add("--turns", type=int, default=3)
    add("--output", type=Path, default="build/bench/results", help="for .md, .json and .png")
    return parser.parse_args()


def main() -> int:
    options = parse_arguments()
    setting = Setting(options.device, options.data)
    use_threads(options.threads)
    bevops.set_vector_target(options.vector_target)
    if options.scaling:
        print(scaling.tables(setting, options.threads))
        return 0
    selection = Selection(setting, options.filter, options.drawn, options.seed)
    cases = selection.cases()
    if not cases:
        sys.exit(f"No workload matches {options.filter!r}.")

    if options.jobs > 1:
        compile_peers(selection, options.jobs)

    bandwidth = copy_bandwidth(setting)
    machine = report.describe_machine(setting, bandwidth)
    results: list[Result] = []
    for number, case in enumerate(cases, 1):
        print(f"[{number}/{len(cases)}] {case.operator}: {case.name}", file=sys.stderr)
        try:
            results.append(measure(case, setting, options.turns))
        except Exception:
            traceback.print_exc()
        report.write_tables(results, machine, bandwidth, options.output)

    print(f"\n{machine}\n\n{report.table(results, bandwidth)}\n")
    for name, reason in sorted({item for each in results for item in each.absent_peers.items()}):
        print(f"Left out {name}: {reason}")
    report.write_chart(results, machine, options.output)
    print(f"{sum(result.met for result in results)} of {len(results)} targets met.")
    if failed := len(cases) - len(results):
        print(f"{failed} workloads failed.")
    return 1 if failed else 0


if __name__ == "__main__":
    sys.exit(main())
