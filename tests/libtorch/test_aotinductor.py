"""A C++ program with no Python in it runs an AOTInductor package of the voxel detector."""

import subprocess
from pathlib import Path

import numpy as np
import pytest
import torch

from tests.libtorch import library
from tests.support.deployed import SWEEP_SIZES, VoxelDetector, sweep

pytestmark = pytest.mark.skipif(torch.__version__ < "2.10", reason="it has no stable C ABI")

HERE = Path(__file__).parent
# Optimising, and probing for vector instructions, would only make the compilation longer.
QUICKLY = {
    "aot_inductor.compile_wrapper_opt_level": "O0",
    "aot_inductor.precompile_headers": False,
    "cpp.vec_isa_ok": False,
}


def start_building(program):
    from torch.utils.cpp_extension import include_paths, library_paths

    folders = [*library_paths(), library.PATH.parent]
    return subprocess.Popen(
        [
            *("c++", "-std=c++20", HERE / "run_package.cc", "-o", program),
            *(f"-I{folder}" for folder in (*include_paths(), HERE.parents[1] / "include")),
            *(f"-Wl,-L{folder},-rpath,{folder}" for folder in folders),
            *("-ltorch_cpu", "-lc10", f"-l:{library.PATH.name}"),
        ]
    )


@pytest.fixture(scope="module")
def folder(tmp_path_factory):
    """Holds the program, and what it wrote for each sweep."""
    folder = tmp_path_factory.mktemp("aotinductor")
    model = VoxelDetector()
    with start_building(folder / "run_package") as compiler:
        exported = torch.export.export(
            model, sweep(SWEEP_SIZES[0]), dynamic_shapes=model.dynamic_shapes
        )
        package = torch._inductor.aoti_compile_and_package(
            exported, package_path=str(folder / "detector.pt2"), inductor_configs=dict(QUICKLY)
        )
    assert compiler.returncode == 0

    # The refused one goes first, so the others also show that the model outlives an error.
    sweeps = {"flat": torch.ones(5, 2)} | {str(size): sweep(size)[0] for size in SWEEP_SIZES}
    command = [folder / "run_package", package]
    for name, points in sweeps.items():
        points.numpy().tofile(folder / name)
        command += [folder / name, str(points.shape[1])]
    subprocess.run(command, check=True, timeout=300)
    return folder


def test_the_program_has_no_python(folder):
    libraries = subprocess.check_output(["ldd", folder / "run_package"], text=True)
    names = [line.split()[0] for line in libraries.splitlines()]
    assert "libtorch_cpu.so" in names
    assert not [name for name in names if "python" in name]


@pytest.mark.parametrize("size", SWEEP_SIZES)
def test_it_equals_eager_pytorch(folder, size):
    for i, expected in enumerate(VoxelDetector()(*sweep(size))):
        found = torch.from_numpy(np.fromfile(folder / f"{size}.{i}", np.float32))
        torch.testing.assert_close(found, expected.flatten())


def test_a_kernels_message_reaches_the_caller(folder):
    message = "voxelize: points must have at least the 3 columns"
    assert message in (folder / "flat.last_error").read_text()
    # Older packages log what an operator throws, and throw something else.
    if torch.__version__ >= "2.13":
        assert message in (folder / "flat.what").read_text()
