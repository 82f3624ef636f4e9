"""Files whose headers give their layout. Each reader returns rows that begin with x, y and z."""

import io
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any

import numpy as np
from numpy.typing import NDArray

from bevops.sweeps.errors import SweepError
from bevops.sweeps.headerless import FEWEST_COLUMNS, MOST_COLUMNS


@contextmanager
def _reading(kind: str) -> Iterator[None]:
    try:
        yield
    except ImportError as error:
        raise SweepError(
            f"reading {kind} needs bevops's extra `clouds`: pip install pypcd4 trimesh ({error})"
        ) from None
    except OSError:
        raise
    # On a broken file, the libraries raise whatever their parsing runs into.
    except Exception as error:
        cause = str(error).partition("\n")[0]
        raise SweepError(f"the file is truncated, or is not {kind} ({cause})") from None


def _require_all(points: NDArray[Any], promised: int) -> NDArray[Any]:
    if len(points) != promised:
        raise SweepError(
            f"the header promises {promised} points, got {len(points)}: "
            "the file is truncated, or was edited"
        )
    return points


def _read_npy(path: Path) -> NDArray[Any]:
    with _reading("a .npy array of numbers"), path.open("rb") as file:
        points = np.lib.format.read_array(file)
    fits = points.ndim == 2 and FEWEST_COLUMNS <= points.shape[1] <= MOST_COLUMNS
    if not fits or points.dtype.kind not in "fiu":
        raise SweepError(
            f"expected numbers of shape [N,{FEWEST_COLUMNS} to {MOST_COLUMNS}] with x, y and z "
            f"first, got {points.dtype} {list(points.shape)}"
        )
    return points


def _single_spaced(content: bytes) -> bytes:
    """Many programs write tabs or end lines with a space, and pypcd4 takes neither."""
    if b"DATA ascii" not in content:
        return content
    return b"\n".join(b" ".join(line.split()) for line in content.splitlines())


def _read_pcd(path: Path) -> NDArray[Any]:
    with _reading("a PCD file with fields x, y and z"):
        from pypcd4.pypcd4 import PointCloud

        file: Any = io.BytesIO(_single_spaced(path.read_bytes()))
        cloud = PointCloud.from_fileobj(file)
        points = np.column_stack([cloud.pc_data[axis] for axis in "xyz"])
    return _require_all(points, cloud.metadata.points)


def _read_ply(path: Path) -> NDArray[Any]:
    with _reading("a PLY file with vertices x, y and z"), path.open("rb") as file:
        from trimesh.exchange.ply import load_ply

        cloud = load_ply(file, fix_texture=False, skip_materials=True)
        points = np.asarray(cloud.get("vertices", ()), np.float64).reshape(-1, 3)
        promised = cloud["metadata"]["_ply_raw"]["vertex"]["length"]
    return _require_all(points, promised)


READERS: dict[str, Callable[[Path], NDArray[Any]]] = {
    ".npy": _read_npy,
    ".pcd": _read_pcd,
    ".ply": _read_ply,
}
