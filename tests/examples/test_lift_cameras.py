import json
import subprocess
import sys
from pathlib import Path

import numpy as np
from PIL import Image

SCRIPT = Path(__file__).parents[2] / "examples/lift_cameras.py"


def run(folder):
    command = [sys.executable, SCRIPT, folder, "--output", folder / "out.png"]
    return subprocess.run(command, capture_output=True, text=True, timeout=120)


def test_a_painted_patch_lands_where_the_lidar_puts_it(tmp_path):
    # A camera 2 m up sees a white patch of ground from 5 to 8 m ahead and 1 to 3 m to the left.
    v, u = np.mgrid[:300, :600] + 0.5
    ahead = 2 * 300 / v
    left = (300 - u) / 300 * ahead
    patch = (abs(ahead - 6.5) < 1.5) & (abs(left - 2) < 1)
    Image.fromarray(255 * patch.astype(np.uint8)).save(tmp_path / "CAM_FRONT.jpg")
    camera = {
        "cam2img": [[300, 0, 300], [0, 300, 0], [0, 0, 1]],
        "cam2ego": [[0, 0, 1, 0], [-1, 0, 0, 0], [0, -1, 0, 2], [0, 0, 0, 1]],
    }
    calibration = {
        "images": {"CAM_FRONT": camera},
        "lidar_points": {"lidar2ego": np.eye(4).tolist()},
    }
    (tmp_path / "calib.json").write_text(json.dumps(calibration))
    np.array([6.5, 2, 0, 0, 0], np.float32).tofile(tmp_path / "lidar_top.bin")

    assert run(tmp_path).returncode == 0
    lifted, marked = np.hsplit(np.array(Image.open(tmp_path / "out.png")), 2)
    white = np.argwhere(lifted[..., 0] > 128)
    (point,) = np.argwhere((lifted != marked).any(2))
    assert abs((white.min(0) + white.max(0)) / 2 - point).max() <= 1
    assert abs(0.15 * np.ptp(white, 0) - [3, 2]).max() < 0.4


def test_a_folder_without_a_sample_is_named(tmp_path):
    assert "calib.json" in run(tmp_path).stderr.splitlines()[-1]
