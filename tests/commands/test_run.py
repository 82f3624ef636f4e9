import os
import subprocess
import sys

import pytest
from bevops.cli import main

SCRIPT = """
import multiprocessing, sys

def served():
    import mx_driving
    return mx_driving.radius.__module__.startswith("bevops")

if __name__ == "__main__":
    with multiprocessing.get_context("spawn").Pool(1) as pool:
        sys.stdout.write(f"{served()} {pool.apply(served)} {sys.argv[1:]}\\n")
    sys.exit(len(sys.argv) - 1)
"""


@pytest.fixture
def run(tmp_path):
    (tmp_path / "train.py").write_text(SCRIPT)

    def run(*words):
        path = os.pathsep.join(filter(None, [str(tmp_path), os.environ.get("PYTHONPATH")]))
        command = [sys.executable, "-m", "bevops", "run", *words]
        environment = {**os.environ, "PYTHONPATH": path}
        done = subprocess.run(
            command, cwd=tmp_path, env=environment, capture_output=True, text=True, timeout=120
        )
        return done.returncode, done.stdout.splitlines()

    return run


@pytest.mark.parametrize("start", [["train.py"], ["-m", "train"], ["train.sh"]])
def test_a_program_keeps_its_arguments_and_status(run, tmp_path, start):
    (tmp_path / "train.sh").write_text(f'"{sys.executable}" train.py "$@"')
    arguments = ["--", "-m", "--help"]
    assert run(*start, *arguments) == (3, [f"True True {arguments}"])


def test_every_rank_of_torchrun_is_switched(run):
    options = "--standalone", "--local-addr=127.0.0.1", "--nproc-per-node=2"
    assert run("torchrun", *options, "train.py") == (0, ["True True []"] * 2)


def test_the_environment_keeps_its_own_sitecustomize(run, tmp_path):
    (tmp_path / "sitecustomize.py").write_text("OWN = True")
    (tmp_path / "look.py").write_text("import sitecustomize; print(sitecustomize.OWN)")
    assert run("look.py") == (0, ["True"])


@pytest.mark.parametrize(
    ("words", "complaint"), [([], "expected a script"), (["absent.py"], "absent.py: no such file")]
)
def test_a_missing_script_is_named(capsys, words, complaint):
    assert main(["run", *words]) == 2
    assert complaint in capsys.readouterr().err
