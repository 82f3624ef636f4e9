"""Which nvcc and architectures the build chooses, among stand-ins."""

import shutil
import subprocess
from pathlib import Path

import pytest

CHOICE = Path(__file__).parents[2] / "cmake/choose_cuda.cmake"
CMAKE = shutil.which("cmake")
BEFORE_BLACKWELL = "75-real;80-real;87-real;90"

pytestmark = pytest.mark.skipif(CMAKE is None, reason="needs CMake")


def script(path, body):
    path.parent.mkdir(parents=True, exist_ok=True)
    path.write_text(f"#!/bin/sh\n{body}\n")
    path.chmod(0o755)
    return str(path)


def nvcc(folder, release, *blackwell):
    codes = " ".join(f"sm_{number}" for number in (75, 80, 87, 90, *blackwell))
    return script(
        folder / "bin/nvcc",
        f"""case "$*" in
          *--version) echo 'Cuda compilation tools, release {release}, V{release}.1';;
          *--list-gpu-code) printf '%s\\n' {codes};;
        esac""",
    )


@pytest.fixture
def choose(tmp_path):
    """Gives the mode, compiler and architectures. PATH is tmp_path/bin."""

    def run(mode, *settings, gpu=True, **environment):
        script(tmp_path / "bin/nvidia-smi", "echo 'GPU 0: Stand-in'" if gpu else "exit 9")
        probe = tmp_path / "probe.cmake"
        probe.write_text(
            f'include("{CHOICE}")\n'
            'message("${cuda_mode}|${CMAKE_CUDA_COMPILER}|${CMAKE_CUDA_ARCHITECTURES}")'
        )
        hidden = "-DCMAKE_IGNORE_PATH=/usr/local/cuda;/usr/local/cuda/bin"
        done = subprocess.run(
            [CMAKE, f"-DBEVOPS_CUDA={mode}", hidden, *settings, "-P", probe],
            env={"PATH": tmp_path / "bin", **environment},
            capture_output=True,
            text=True,
        )
        return done.stderr if done.returncode else tuple(done.stderr.strip().split("|"))

    return run


def test_auto_builds_for_the_cpu_without_a_recent_nvcc_or_a_gpu(choose, tmp_path):
    assert choose("AUTO") == ("OFF", "", "")
    old = nvcc(tmp_path, "11.8")
    assert choose("AUTO") == choose("AUTO", CUDACXX=old) == ("OFF", "", "")
    nvcc(tmp_path, "12.0")
    assert choose("AUTO", gpu=False) == ("OFF", "", "")


def test_on_needs_a_recent_nvcc_but_no_gpu(choose, tmp_path):
    nvcc(tmp_path, "11.8")
    assert "BEVOPS_CUDA=ON needs nvcc 12 or later" in choose("ON")
    recent = nvcc(tmp_path, "12.0")
    assert choose("ON", gpu=False) == ("ON", recent, BEFORE_BLACKWELL)


@pytest.mark.parametrize("mode", ["AUTO", "ON"])
def test_both_modes_take_the_first_recent_nvcc(choose, tmp_path, mode):
    on_path, home = nvcc(tmp_path, "12.2"), tmp_path / "toolkit"
    in_home = nvcc(home, "12.4")
    assert choose(mode, CUDA_HOME=home)[:2] == ("ON", in_home)
    nvcc(home, "11.8")
    assert choose(mode, CUDA_HOME=home)[:2] == ("ON", on_path)


@pytest.mark.parametrize("mode", ["AUTO", "ON"])
def test_the_users_choices_stand(choose, tmp_path, mode):
    nvcc(tmp_path, "12.2")
    named = nvcc(tmp_path / "named", "13.0", 120)
    assert choose(mode, f"-DCMAKE_CUDA_COMPILER={named}", CUDAARCHS="native") == ("ON", named, "")
    assert choose(mode, "-DCMAKE_CUDA_ARCHITECTURES=86")[2] == "86"
    # CMake itself reads CUDACXX.
    assert choose(mode, CUDACXX=f"{named} -w") == ("ON", "", f"{BEFORE_BLACKWELL};120-real")


@pytest.mark.parametrize(
    ("release", "known", "added"),
    [
        ("12.2", (), ""),
        ("12.8", (100, 101, 120), ";100-real;120-real"),
        ("13.0", (100, 110, 103, 120, 121), ";100-real;110-real;120-real"),
    ],
)
def test_blackwell_has_code_where_nvcc_knows_it(choose, tmp_path, release, known, added):
    nvcc(tmp_path, release, *known)
    assert choose("ON")[2] == BEFORE_BLACKWELL + added


@pytest.mark.parametrize("mode", ["OFF", "HOST"])
def test_other_modes_need_no_nvcc(choose, mode):
    assert choose(mode) == (mode, "", "")
