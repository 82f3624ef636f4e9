import shutil
import sys
import tarfile
import zipfile
from pathlib import PurePath

import pytest

SDIST = {"CMakeLists.txt", "LICENSE", "NOTICE", "PKG-INFO", "README.md", "pyproject.toml"}
SDIST |= {"bindings", "cmake", "include", "python", "src"}
MAPPED_FILES = "import bevops; print(open('/proc/self/maps').read())"


@pytest.fixture(scope="module")
def dist(run, clone):
    """The sdist, and the wheel that is built from it."""
    source = clone()
    for stray in ("notes.txt", "python/bevops/_native.so"):
        (source / stray).touch()
    run(sys.executable, "-m", "build", source)
    return {path.suffix: path for path in (source / "dist").iterdir()}


def test_the_sdist_holds_only_what_the_build_needs(dist):
    with tarfile.open(dist[".gz"]) as archive:
        paths = [PurePath(name) for name in archive.getnames()]
    assert {path.parts[1] for path in paths} == SDIST
    assert not [path for path in paths if path.suffix in (".so", ".pyc")]


def test_the_wheel_holds_the_package_and_its_licences(dist):
    wheel = zipfile.Path(dist[".whl"])
    package, metadata = sorted(wheel.iterdir(), key=lambda folder: folder.name)
    assert (package / "py.typed").exists()
    notice = (metadata / "licenses/NOTICE").read_text()
    assert "Highway" in notice
    assert "Permission is hereby granted" in notice  # robin-map's
    assert "Apache License" in (metadata / "licenses/LICENSE").read_text()
    assert "Redistribution" in (package / "LICENSE.nanobind").read_text()


@pytest.mark.parametrize("kind", ["wheel", "sdist", "git"])
def test_the_demo_runs_with_no_highway_library(kind, dist, run, clone, tmp_path):
    package = {"wheel": dist[".whl"], "sdist": dist[".gz"], "git": f"git+{clone().as_uri()}"}[kind]
    venv = tmp_path / "venv"
    run(sys.executable, "-m", "venv", "--without-pip", venv)
    run(sys.executable, "-m", "pip", "--python", venv, "install", "--no-cache-dir", package)

    run(venv / "bin/bevops", "demo", "--output", tmp_path / "demo.png")
    assert (tmp_path / "demo.png").read_bytes().startswith(b"\x89PNG")
    assert "libhwy" not in run(venv / "bin/python", "-c", MAPPED_FILES)


@pytest.mark.skipif(not shutil.which("micromamba"), reason="needs micromamba")
@pytest.mark.parametrize("release", ["=12", ""], ids=["old", "latest"])
def test_a_conda_environment_keeps_its_own_libstdcxx(release, dist, run, tmp_path):
    prefix = tmp_path / "conda"
    python = "python={}.{}".format(*sys.version_info)
    packages = [python, "numpy", f"libstdcxx-ng{release}"]
    run("micromamba", "create", "--yes", "--prefix", prefix, "--channel", "conda-forge", *packages)
    pip = [sys.executable, "-m", "pip", "--python", prefix / "bin/python"]
    run(*pip, "install", "--no-deps", dist[".whl"])
    for first in ("", "import numpy; "):
        mapped = run(prefix / "bin/python", "-c", first + MAPPED_FILES).split()
        (library,) = {path for path in mapped if "libstdc++" in path}
        assert PurePath(library).is_relative_to(prefix)
