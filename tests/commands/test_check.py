"""`bevops check`, as a user runs it."""

import re
import subprocess
import sys
import textwrap

import bevops
import numpy as np
import pytest
from bevops.check.results import Result, differences
from bevops.check.trials import list_trials
from bevops.cli import main

WITHOUT_TORCH = "sys.modules['torch'] = None"


@pytest.fixture
def check(tmp_path):
    """Runs the command after `setup`, which its worker runs too, as it imports the script."""

    def run(*setup, arguments=()):
        script = tmp_path / "check.py"
        parts = ["import os, sys, time, bevops, bevops.cli", *map(textwrap.dedent, setup)]
        script.write_text("\n".join([*parts, "if __name__ == '__main__': exit(bevops.cli.main())"]))
        command = [sys.executable, script, "check", *arguments]
        return subprocess.run(command, capture_output=True, text=True, timeout=300)

    return run


def verdicts(output):
    lines = re.findall(r"^(\S.*?) +(b?float\d\d) +(?:\d+ ms)?  (\w+)", output, re.MULTILINE)
    return {f"{label} {dtype}": verdict for label, dtype, verdict in lines}


def test_passes_on_the_cpu(capsys):
    assert main(["check"]) == 0
    output = capsys.readouterr().out
    trials = list_trials(re.compile(""))
    assert verdicts(output) == {" ".join(trial): "ok" for trial in trials}
    block = output.split("```")[1]
    assert all(part in block for part in (bevops.__version__, "PyTorch", f"{len(trials)} passed"))


def test_without_pytorch_it_says_what_it_leaves_out(check):
    done = check(WITHOUT_TORCH)
    assert done.returncode == 0, done.stdout + done.stderr
    assert "left out  gradients and bfloat16" in done.stdout
    assert verdicts(done.stdout)["ms_deform_attn float16"] == "ok"


def test_fails_on_a_wrong_gradient_and_goes_on(check):
    fault = """
        real = bevops.grid_sample

        def faulty(image, grid, **options):
            if grid.storage_offset():
                grid = grid.clone()
                grid.register_hook(lambda gradient: 1.001 * gradient)
            return real(image, grid, **options)

        import functools
        bevops.grid_sample = functools.wraps(real)(faulty)
    """
    done = check(fault, arguments=["--filter", "^(grid_sample|knn) float32"])
    assert done.returncode == 1
    assert verdicts(done.stdout) == {"grid_sample float32": "FAILED", "knn float32": "ok"}
    block = done.stdout.split("```")[1]
    assert "1 passed, 1 failed" in block
    assert "grid_sample float32: size 2, strided: gradient of grid differs" in block


@pytest.mark.skipif(len(bevops.vector_targets()) == 1, reason="needs two vector targets")
def test_fails_on_a_wrong_vector_target(check):
    fault = """
        real, widest = bevops.knn, bevops.vector_targets()[0]
        bevops.knn = lambda x, y, k: real(x, y, k) + (bevops.vector_target() == widest)
    """
    done = check(WITHOUT_TORCH, fault, arguments=["--filter", "^knn float32"])
    assert done.returncode == 1
    assert f"size 2, {bevops.vector_targets()[0]}: result 0 differs in 12 of 12" in done.stdout


@pytest.mark.parametrize(
    ("fault", "report"),
    [
        ("1 / 0", "ZeroDivisionError: division by zero"),
        ("os.kill(os.getpid(), 9)", "the process ended with signal 9"),
        ("time.sleep(300)", "no answer in 5 s"),
    ],
)
def test_outlives_an_error_a_crash_and_a_hang(check, fault, report):
    arguments = ["--filter", "^(knn|voxel_coords) float(32|64)", "--timeout", "5"]
    done = check(WITHOUT_TORCH, f"bevops.knn = lambda x, y, k: {fault}", arguments=arguments)
    assert done.returncode == 1
    assert list(verdicts(done.stdout).values()) == ["FAILED", "skipped", "ok", "ok"]
    assert report in done.stdout.split("```")[1]


def test_says_why_a_device_cannot_be_checked(check):
    assert "cuda needs PyTorch" in check(WITHOUT_TORCH, arguments=["--device", "cuda"]).stderr
    done = check(arguments=["--device", "cuda:99"])
    assert done.returncode == 2
    assert re.search("^bevops: (CUDA: .*built|PyTorch .* finds no cuda:99)", done.stderr, re.M)


def test_a_filter_that_matches_nothing_does_not_pass(capsys):
    assert main(["check", "--filter", "nothing"]) == 2
    assert "no case matches 'nothing'" in capsys.readouterr().err


@pytest.mark.parametrize("option", ["--device=gpu", "--filter=(", "--timeout=0", "--timeout=nan"])
def test_bad_options(option, capsys):
    with pytest.raises(SystemExit, match="2"):
        main(["check", option])
    assert f"argument {option.split('=')[0]}" in capsys.readouterr().err


@pytest.mark.parametrize(
    ("dtype", "actual", "expected", "differs"),
    [
        ("float32", [100, 0.001], [100, 0], False),
        ("float32", [100, 0.01], [100, 0], True),
        ("float32", [np.nan], [0], True),
        ("float32", [np.inf, 1], [np.inf, 2], True),
        ("float32", [1, 1], [1], True),
        ("int64", [2**60], [2**60 + 1], True),
    ],
)
def test_what_counts_as_a_difference(dtype, actual, expected, differs):
    results = ([Result("result", dtype, np.array(each, dtype))] for each in (actual, expected))
    assert bool(differences(*results)) == differs
