"""The wheels of `make dist`. Those for CUDA are tested if they have been built."""

import shutil
import sys
import zipfile
from pathlib import Path

import pytest

DIST = Path(__file__).parents[2] / "dist"
WHEELS = sorted(DIST.glob("**/*manylinux*.whl"))
FOLDERS = sorted({wheel.parent for wheel in WHEELS})
CONDA_PACKAGE = Path(__file__).parents[2] / "tools/conda-package"


def test_three_wheels_serve_every_python():
    tags = [wheel.name.split("-")[2:4] for wheel in WHEELS if wheel.parent == DIST]
    assert tags == [["cp310", "cp310"], ["cp311", "cp311"], ["cp312", "abi3"]]


@pytest.mark.parametrize("wheel", WHEELS, ids=lambda path: str(path.relative_to(DIST)))
def test_a_wheel_is_portable_and_holds_the_kernels_once(wheel, run, tmp_path):
    assert "manylinux_2_2" in " ".join(
        run(sys.executable, "-m", "auditwheel", "show", wheel).split()[:12]
    )
    shutil.unpack_archive(wheel, tmp_path, "zip")
    module, kernels = sorted(tmp_path.glob("**/*.so*"))
    assert 5 * module.stat().st_size < kernels.stat().st_size
    assert "RegisterCustomOps" in run("nm", "--dynamic", kernels)
    assert "RUNPATH" not in run("readelf", "--dynamic", kernels).replace("RPATH", "RUNPATH")
    licence = zipfile.Path(wheel, "bevops/LICENSE.cuda")
    assert licence.exists() == (wheel.parent.name == "cuda")


@pytest.fixture(scope="module", params=["python=3.10", "python-gil"], ids=["oldest", "newest"])
def conda_python(request, run, tmp_path_factory):
    prefix = tmp_path_factory.mktemp("conda")
    run(sys.executable, CONDA_PACKAGE, prefix, request.param, "numpy", "pillow")
    return prefix / "bin/python"


@pytest.mark.parametrize("folder", FOLDERS, ids=lambda path: path.name)
@pytest.mark.parametrize("kind", ["venv", "conda"])
def test_a_wheel_passes_the_check(kind, folder, conda_python, run, tmp_path):
    python = conda_python
    if kind == "venv":
        run(python, "-m", "venv", "--without-pip", tmp_path)
        python = tmp_path / "bin/python"
    pip = [sys.executable, "-m", "pip", "--python", python, "install"]
    run(*pip, "numpy", "pillow")
    run(*pip, "--force-reinstall", "--no-deps", "--no-index", "--find-links", folder, "bevops")

    run(python, "-m", "bevops", "check")
    assert ("not built" in run(python, "-m", "bevops", "info")) == (folder == DIST)
