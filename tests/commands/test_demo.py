import io
import sys

import bevops
import numpy as np
import pytest
from bevops.cli import main
from bevops.demo.canvas import Canvas
from bevops.sweeps import read_sweep, simulate_sweep
from PIL import Image
from pypcd4 import Encoding, PointCloud

# A multiple of 20 points, so that a file's size fits both binary layouts.
POINTS = simulate_sweep()[::9][:8000]


def with_columns(*extra):
    return np.column_stack([POINTS, *(np.resize(column, len(POINTS)) for column in extra)]).astype(
        "<f4"
    )


KITTI = with_columns([0.3, 0.0, 0.99])
NUSCENES = with_columns([12, 200], np.arange(32))
NUSCENES[:, :2] = np.column_stack([-POINTS[:, 1], POINTS[:, 0]])  # x right, y forward
INTENSITY_FIRST = np.roll(KITTI, 1, 1)
NOISE = np.random.default_rng(0).random((4, len(POINTS)))


def npy(array):
    file = io.BytesIO()
    np.save(file, array)
    return file.getvalue()


def pcd(data, body, fields="intensity x y z"):
    header = f"""# .PCD v0.7
VERSION 0.7
FIELDS {fields}
SIZE 4 4 4 4
TYPE F F F F
COUNT 1 1 1 1
WIDTH {len(POINTS)}
HEIGHT 1
VIEWPOINT 0 0 0 1 0 0 0
POINTS {len(POINTS)}
DATA {data}
"""
    return header.encode() + body


def ply(form, kind, body):
    fields = "".join(f"property {kind} {name}\n" for name in ("intensity", "x", "y", "z"))
    header = f"ply\nformat {form} 1.0\nelement vertex {len(POINTS)}\n{fields}end_header\n"
    return header.encode() + body


def text(rows):
    return "".join(" ".join(map(repr, row)) + "\n" for row in rows.tolist()).encode()


def test_info(capsys):
    assert main(["info"]) == 0
    shown = capsys.readouterr().out
    assert all(
        part in shown for part in (bevops.__version__, bevops.vector_target(), "threads", "CUDA")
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
    with Image.open(tmp_path / "out.png") as picture:
        assert picture.format == "PNG"
        assert picture.getextrema()[0][1] >= 240  # the white of the titles


@pytest.mark.parametrize("place", [10 + 10j, -10 - 10j, 50j])
def test_a_label_at_the_edge_stays_in_view(place):
    def extent(place):
        canvas = Canvas(200, 10)
        canvas.label(place, "0.75", (255, 255, 255), 19)
        return np.ptp(np.nonzero(np.array(canvas.image)[..., 0] > 128), axis=1)

    np.testing.assert_allclose(extent(place), extent(0), atol=1)


def test_the_operators_do_not_import_pillow(in_new_process):
    assert in_new_process("import sys, bevops; print('PIL' in sys.modules)") == "False"


SAME_SWEEP = {
    "kitti.bin": KITTI.tobytes(),
    "KITTI.BIN": KITTI.tobytes(),
    "kitti.pcd.bin": KITTI.tobytes(),
    "three_columns.bin": POINTS.tobytes(),
    "with_ring.bin": with_columns(NOISE[0], np.arange(64)).tobytes(),
    "signed_intensity.bin": with_columns(NOISE[0] - 0.5).tobytes(),
    "waymo_5.bin": with_columns(*NOISE[:2]).tobytes(),
    "waymo_6.bin": with_columns(*NOISE[:2], -1).tobytes(),
    "eight_columns.bin": with_columns(*NOISE, 0).tobytes(),
    "binary.pcd": pcd("binary", INTENSITY_FIRST.tobytes()),
    "ascii.pcd": pcd("ascii", text(INTENSITY_FIRST)),
    "windows.PCD": pcd("ascii", text(INTENSITY_FIRST)).replace(b"\n", b"\r\n"),
    "spaced.pcd": pcd("ascii", text(INTENSITY_FIRST).replace(b" ", b"\t").replace(b"\n", b" \n")),
    "binary.ply": ply("binary_little_endian", "float", INTENSITY_FIRST.tobytes()),
    "swapped.ply": ply("binary_big_endian", "double", INTENSITY_FIRST.astype(">f8").tobytes()),
    "ascii.ply": ply("ascii", "float", text(INTENSITY_FIRST)),
    "plain.npy": npy(POINTS),
    "double_fortran_swapped.npy": npy(np.asfortranarray(KITTI.astype(">f8"))),
    "with_nan.npy": npy(np.vstack([POINTS, [np.nan] * 3])),
}


@pytest.mark.parametrize("name", SAME_SWEEP)
def test_every_form_gives_the_same_points(tmp_path, name):
    (tmp_path / name).write_bytes(SAME_SWEEP[name])
    np.testing.assert_array_equal(read_sweep(tmp_path / name), POINTS, strict=True)


def test_a_compressed_pcd_gives_the_same_points(tmp_path):
    PointCloud.from_xyzi_points(KITTI).save(tmp_path / "a.pcd", Encoding.BINARY_COMPRESSED)
    np.testing.assert_array_equal(read_sweep(tmp_path / "a.pcd"), POINTS, strict=True)


@pytest.mark.parametrize(
    ("forward", "ahead", "left"),
    [
        ("x", [1, 0], [0, 1]),
        ("y", [0, 1], [-1, 0]),
        ("-x", [-1, 0], [0, -1]),
        ("-y", [0, -1], [1, 0]),
    ],
)
def test_forward_turns_the_named_axis_to_x(tmp_path, forward, ahead, left):
    np.save(tmp_path / "a.npy", [[*ahead, 2], [*left, 3]])
    assert read_sweep(tmp_path / "a.npy", forward=forward).tolist() == [[1, 0, 2], [0, 1, 3]]


@pytest.mark.parametrize("name", ["lidar.pcd.bin", "renamed.bin"])
def test_nuscenes_is_turned_only_on_request(tmp_path, name):
    NUSCENES.tofile(tmp_path / name)
    np.testing.assert_array_equal(read_sweep(tmp_path / name), NUSCENES[:, :3])
    np.testing.assert_array_equal(read_sweep(tmp_path / name, forward="y"), POINTS)


def test_demo_prints_what_it_assumes_and_obeys_its_options(tmp_path, capsys):
    # Only the user can know that the second half of each row is not a point.
    KITTI[:400].reshape(200, 8).tofile(tmp_path / "a.bin")
    arguments = ["demo", str(tmp_path / "a.bin"), "-o", str(tmp_path / "out.png")]
    assert main(arguments) == 0
    shown = capsys.readouterr().out
    assert all(part in shown for part in ("Assumed 4 float32", "x points forward", "400 points"))
    assert main([*arguments, "--columns", "8", "--forward=-y"]) == 0
    shown = capsys.readouterr().out
    assert "200 points" in shown
    assert "Assumed" not in shown


@pytest.mark.parametrize(
    ("name", "columns", "cause"),
    [
        ("kitti.bin", 7, "points of 7 float32"),
        ("kitti.bin", 0, "at least 3"),
        ("plain.npy", 3, "is for .bin"),
    ],
)
def test_columns_that_do_not_fit_are_refused(tmp_path, capsys, name, columns, cause):
    (tmp_path / name).write_bytes(SAME_SWEEP[name])
    assert main(["demo", str(tmp_path / name), f"--columns={columns}"]) == 2
    message = capsys.readouterr().err
    assert cause in message
    assert "--columns" in message


def test_a_layout_without_a_file_is_refused(capsys):
    with pytest.raises(SystemExit):
        main(["demo", "--forward", "y"])
    assert "none was given" in capsys.readouterr().err


@pytest.mark.parametrize(
    ("name", "library"), [("binary.pcd", "pypcd4.pypcd4"), ("binary.ply", "trimesh.exchange.ply")]
)
def test_a_missing_extra_is_named(tmp_path, capsys, monkeypatch, name, library):
    monkeypatch.setitem(sys.modules, library, None)
    (tmp_path / name).write_bytes(SAME_SWEEP[name])
    assert main(["demo", str(tmp_path / name)]) == 2
    assert "pip install pypcd4 trimesh" in capsys.readouterr().err


BAD_FILES = {
    "cut.bin": (KITTI.tobytes()[:-6], "truncated"),
    "cut.pcd.bin": (NUSCENES.tobytes()[:-4], "truncated"),
    "cut_nuscenes.bin": (NUSCENES.tobytes()[:-16], "truncated"),
    "doubles.bin": (
        KITTI.astype("<f8").tobytes(),
        "--columns, and the forward axis with --forward",
    ),
    "swapped.bin": (KITTI.astype(">f4").tobytes(), "little-endian"),
    "text.bin": (b"1.5 2.5 3.5 0.1\n" * 100, "float32"),
    "empty.bin": (b"", "no finite points"),
    "cut.npy": (npy(POINTS)[:-10], "truncated"),
    "empty.npy": (b"", "truncated"),
    "text.npy": (b"1,2,3\n4,5,6\n", "not a .npy array"),
    "transposed.npy": (npy(POINTS.T), "got float32 [3, 8000]"),
    "flat.npy": (npy(POINTS.ravel()), "got float32 [24000]"),
    "millimetres.npy": (npy(POINTS * 1000), "expected metres"),
    "elsewhere.npy": (npy(POINTS + 5000), "no point is within"),
    "cloud.las": (b"LASF", "expected a .bin"),
    "empty.pcd": (b"", "not a PCD file"),
    "cut.pcd": (SAME_SWEEP["binary.pcd"][:-16], "promises 8000 points, got 7999"),
    "unnamed.pcd": (pcd("binary", KITTI.tobytes(), "a b c d"), "fields x, y and z"),
    "empty.ply": (b"ply", "not a PLY file"),
    "cut.ply": (SAME_SWEEP["binary.ply"][:-16], "truncated"),
    "cut_ascii.ply": (ply("ascii", "float", text(INTENSITY_FIRST[:-1])), "got 7999"),
    "missing.pcd": (None, "No such file"),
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
