import os
import subprocess
import sys
from pathlib import Path

import pytest

CHECKOUTS = {
    "openpcdet": "open-mmlab/OpenPCDet",
    "qcnet": "ZikangZhou/QCNet",
    "maptr": "hustvl/MapTR",
    "bevformer": "fundamentalvision/BEVFormer",
    "mmdetection3d": "open-mmlab/mmdetection3d at v0.17.1, for BEVFormer",
    "detectron2": "facebookresearch/detectron2, which BEVFormer imports",
    "bevdet": "HuangJunJie2017/BEVDet",
    "sparse4d": "HorizonRobotics/Sparse4D",
    "deformable-detr": "fundamentalvision/Deformable-DETR",
}


def pytest_addoption(parser):
    for name, repository in CHECKOUTS.items():
        parser.addoption(f"--{name}", type=Path, help=f"a checkout of {repository}")
    parser.addoption("--mmcv-1.7", type=Path, help="a folder of the packages that BEVDet pins")


@pytest.fixture
def checkout(request):
    def find(name):
        folder = request.config.getoption(f"--{name}", None)
        return folder.resolve() if folder else pytest.skip(f"needs --{name}=FOLDER")

    return find


@pytest.fixture
def run():
    """Each program has its own process, because the repositories share the names of packages."""

    def run(program, *arguments, folder, imports):
        script = Path(__file__).parent / "programs" / program
        path = [*map(str, imports), *filter(None, [os.environ.get("PYTHONPATH")])]
        done = subprocess.run(
            [sys.executable, "-m", "bevops", "run", script, *arguments],
            cwd=folder,
            env={**os.environ, "PYTHONPATH": os.pathsep.join(path)},
            capture_output=True,
            text=True,
            timeout=900,
        )
        assert done.returncode == 0, done.stdout[-6000:] + done.stderr[-4000:]
        return done.stdout

    return run
