"""The scripts behind `make gpu-check`, on stand-ins."""

import os
import subprocess
from pathlib import Path

import pytest

TOOLS = Path(__file__).parents[2] / "tools"


def run(*command, **options):
    return subprocess.run(command, capture_output=True, text=True, timeout=120, **options)


@pytest.mark.parametrize(
    ("ending", "status", "verdict"),
    [
        ("exit 0", 0, "passed"),
        ("exit 3", 3, "FAILED with status 3"),
        ("sleep 300", 124, "FAILED at its time limit"),
    ],
)
def test_a_step_keeps_its_output_and_status(tmp_path, ending, status, verdict):
    log = tmp_path / "results/test.log"
    done = run(TOOLS / "gpu-step", log, "3", "sh", "-c", f"echo begun >&2; {ending}")
    assert done.returncode == status
    assert done.stdout == log.read_text()
    assert done.stdout.startswith(f"begun\n\ntest: {verdict} after")


def test_one_sanitizer_fails_the_step_and_stops_no_other(tmp_path):
    sanitizer = tmp_path / "compute-sanitizer"
    sanitizer.write_text('#!/bin/sh\necho "ran $2"; test "$2" != racecheck\n')
    sanitizer.chmod(0o755)
    environment = os.environ | {"PATH": f"{tmp_path}:{os.environ['PATH']}"}
    done = run(TOOLS / "gpu-sanitize", "cuda", "", "python", env=environment)
    assert done.returncode == 1
    assert all(f"ran {tool}" in done.stdout for tool in ("memcheck", "racecheck", "synccheck"))
    failed = {line.split()[1] for line in done.stdout.splitlines() if line.startswith("Failed:")}
    assert failed == {"racecheck"}
