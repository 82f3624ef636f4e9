"""Each test works outside the checkout, on a copy of the last commit or on the wheels in dist/."""

import os
import subprocess
from pathlib import Path

import pytest

CHECKOUT = Path(__file__).parents[2]


def pytest_addoption(parser):
    parser.addoption("--highway-source", type=Path, help="stands in for the download of Highway")


@pytest.fixture(scope="session")
def run(tmp_path_factory):
    """Runs a command and returns its output."""
    base = tmp_path_factory.getbasetemp()
    environment = {name: value for name, value in os.environ.items() if name != "PYTHONPATH"}
    # Every build is two folders below its source, so ccache compiles each file once for all.
    environment |= {
        "CMAKE_CXX_COMPILER_LAUNCHER": "ccache",
        "CCACHE_BASEDIR": str(base),
        "TMPDIR": str(base),
        "CMAKE_GENERATOR": "Ninja",
        "SKBUILD_BUILD_DIR": "build/python",
        "SKBUILD_CMAKE_DEFINE": "CMAKE_COMPILE_WARNING_AS_ERROR=ON;BEVOPS_CUDA=OFF",
    }

    def run(*command):
        done = subprocess.run(command, cwd=base, env=environment, capture_output=True, text=True)
        assert done.returncode == 0, done.stdout + done.stderr
        return done.stdout

    return run


@pytest.fixture(scope="session")
def clone(run, tmp_path_factory):
    def clone():
        folder = tmp_path_factory.mktemp("source")
        run("git", "clone", CHECKOUT, folder)
        return folder

    return clone
