import io

import bevops
import numpy as np
import pytest
from bevops.cli import main
from bevops.demo.sweeps import read_sweep, simulate_sweep

# A multiple of 20 points, so that a file's size fits both binary layouts.
POINTS = simulate_sweep()[::9][:8000]


def with_columns(*extra):
    return np.column_stack([POINTS, *(np.resize(column, len(POINTS)) for column in extra)]).astype(
        "<f4"
    )


KITTI = with_columns([0.3, 0.0, 0.99])
NUSCENES = with_columns([12, 200], np.arange(32))
NUSCENES[:, :2] = np.column_stack([-POINTS[:, 1], POINTS[:, 0]])  # x right, y forward


def npy(array):
    file = io.BytesIO()
    np.save(file, array)
    return file.getvalue()


def test_info(capsys):
    assert main(["info"]) == 0
    text = capsys.readouterr().out
    assert all(
        part in text for part in (bevops.__version__, bevops.vector_target(), "threads", "CUDA")
    )


@pytest.mark.parametrize(
    "points",
    [None, POINTS[:1], POINTS[:1] + np.array([0, 0, 50])],
    ids=["simulated", "one point", "no voxel"],
)
def test_demo_checks_each_step_and_draws(tmp_path, capsys, points):
    arguments = ["demo", "-o", str(tmp_path / "out.png")]
    if points is not None:
        np.save(tmp_path / "sweep.npy", points)
        arguments.append(str(tmp_path / "sweep.npy"))
    assert main(arguments) == 0
    assert capsys.readouterr().out.count("  ok  ") == 11
    assert (tmp_path / "out.png").read_bytes().startswith(b"\x89PNG")


SAME_SWEEP = {
    "kitti.bin": KITTI.tobytes(),
    "KITTI.BIN": KITTI.tobytes(),
    "lidar.pcd.bin": NUSCENES.tobytes(),
    "renamed_nuscenes.bin": NUSCENES.tobytes(),
    "plain.npy": npy(POINTS),
    "double_fortran_swapped.npy": npy(np.asfortranarray(KITTI.astype(">f8"))),
    "with_nan.npy": npy(np.vstack([POINTS, [np.nan] * 3])),
}


@pytest.mark.parametrize("name", SAME_SWEEP)
def test_every_form_gives_the_same_points(tmp_path, name):
    (tmp_path / name).write_bytes(SAME_SWEEP[name])
    np.testing.assert_array_equal(read_sweep(tmp_path / name), POINTS, strict=True)


BAD_FILES = {
    "cut.bin": (KITTI.tobytes()[:-6], "truncated"),
    "cut.pcd.bin": (NUSCENES.tobytes()[:-4], "truncated"),
    "cut_nuscenes.bin": (NUSCENES.tobytes()[:-16], "truncated"),
    "three_columns.bin": (POINTS.tobytes(), "another layout"),
    "doubles.bin": (KITTI.astype("<f8").tobytes(), "another layout"),
    "kitti.pcd.bin": (KITTI.tobytes(), "not a ring number"),
    "empty.bin": (b"", "no finite points"),
    "cut.npy": (npy(POINTS)[:-10], "truncated"),
    "empty.npy": (b"", "truncated"),
    "text.npy": (b"1,2,3\n4,5,6\n", "not a .npy array"),
    "transposed.npy": (npy(POINTS.T), "got float32 [3, 8000]"),
    "flat.npy": (npy(POINTS.ravel()), "got float32 [24000]"),
    "millimetres.npy": (npy(POINTS * 1000), "expected metres"),
    "elsewhere.npy": (npy(POINTS + 5000), "no point is within"),
    "cloud.ply": (b"ply", "expected a .bin"),
    "missing.bin": (None, "No such file"),
}


@pytest.mark.parametrize("name", BAD_FILES)
def test_a_bad_file_is_refused_with_its_cause(tmp_path, capsys, name):
    content, cause = BAD_FILES[name]
    if content is not None:
        (tmp_path / name).write_bytes(content)
    assert main(["demo", str(tmp_path / name), "-o", str(tmp_path / "out.png")]) == 2
    message = capsys.readouterr().err
    assert name in message
    assert cause in message
    assert not (tmp_path / "out.png").exists()
