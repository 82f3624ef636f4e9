"""Draws in metres, seen from above with x to the right and y up, and writes PNG."""

import struct
import zlib
from typing import Any, TypeAlias

import numpy as np
from numpy.typing import ArrayLike, NDArray

from bevops.demo import font

Pixels: TypeAlias = NDArray[np.uint8]
Places: TypeAlias = NDArray[Any]  # complex, as x + iy

BACKGROUND = (16, 19, 26)


class Canvas:
    def __init__(self, side: int, reach: float) -> None:
        self.pixels: Pixels = np.full((side, side, 3), BACKGROUND, np.uint8)
        self._scale = side / (2 * reach)
        self._corner = complex(-reach, reach)

    def _to_pixels(self, places: ArrayLike) -> tuple[NDArray[Any], NDArray[Any]]:
        offsets = (np.asarray(places) - self._corner) * self._scale
        return np.floor(-offsets.imag).astype(int), np.floor(offsets.real).astype(int)

    def dots(self, places: Places, colours: ArrayLike, size: int = 1) -> None:
        rows, columns = self._to_pixels(places)
        seen = (np.minimum(rows, columns) >= 0) & (
            np.maximum(rows, columns) <= len(self.pixels) - size
        )
        shown = np.broadcast_to(colours, (len(places), 3))[seen]
        for down, right in np.ndindex(size, size):
            self.pixels[rows[seen] + down, columns[seen] + right] = shown

    def outline(self, polygon: list[complex], colour: ArrayLike, size: int = 1) -> None:
        self.dots(np.linspace(polygon, np.roll(polygon, 1), 200).ravel(), colour, size)

    def text(self, place: complex, text: str, colour: ArrayLike, scale: int = 1) -> None:
        """`place` is the top left corner, moved as far as needed to keep the text in view."""
        mask = np.pad(font.render(text, scale), scale)
        row, column = np.clip(self._to_pixels(place), 0, len(self.pixels) - np.array(mask.shape))
        patch = self.pixels[row : row + mask.shape[0], column : column + mask.shape[1]]
        patch[:] = np.where(mask[..., None], colour, BACKGROUND)


def encode_png(pixels: Pixels) -> bytes:
    def chunk(body: bytes) -> bytes:
        return struct.pack(">I", len(body) - 4) + body + struct.pack(">I", zlib.crc32(body))

    height, width, _ = pixels.shape
    header = struct.pack(">IIBBBBB", width, height, 8, 2, 0, 0, 0)  # 8-bit RGB
    rows = np.pad(pixels.reshape(height, -1), ((0, 0), (1, 0)))  # each begins with filter 0
    chunks = (b"IHDR" + header, b"IDAT" + zlib.compress(rows.tobytes()), b"IEND")
    return b"\x89PNG\r\n\x1a\n" + b"".join(map(chunk, chunks))
