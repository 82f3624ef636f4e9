import sys
import tarfile
import zipfile
from pathlib import PurePath

import pytest

SDIST = {"CMakeLists.txt", "LICENSE", "NOTICE", "PKG-INFO", "README.md", "pyproject.toml"}
SDIST |= {"cmake", "include", "python", "src"}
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
def test_the_demo_runs_on_the_packaged_highway(kind, dist, run, clone, tmp_path):
    package = {"wheel": dist[".whl"], "sdist": dist[".gz"], "git": f"git+{clone().as_uri()}"}[kind]
    venv = tmp_path / "venv"
    run(sys.executable, "-m", "venv", "--without-pip", venv)
    run(sys.executable, "-m", "pip", "--python", venv, "install", "--no-cache-dir", package)

    run(venv / "bin/bevops", "demo", "--output", tmp_path / "demo.png")
    assert (tmp_path / "demo.png").read_bytes().startswith(b"\x89PNG")
    mapped = run(venv / "bin/python", "-c", MAPPED_FILES).split()
    (highway,) = {path for path in mapped if "libhwy" in path}
    assert PurePath(highway).is_relative_to(venv)
