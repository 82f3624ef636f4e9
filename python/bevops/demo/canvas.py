"""Draws in metres, seen from above with x to the right and y up."""

from typing import Any, TypeAlias

import numpy as np
from numpy.typing import ArrayLike, NDArray
from PIL import Image, ImageDraw

Colour: TypeAlias = tuple[int, int, int]
Places: TypeAlias = NDArray[Any]  # complex, as x + iy

BACKGROUND = (16, 19, 26)


class Canvas:
    """A square of `side` pixels that shows `reach` metres on every side of the origin."""

    def __init__(self, side: int, reach: float) -> None:
        self.image = Image.new("RGB", (side, side), BACKGROUND)
        self._pen = ImageDraw.Draw(self.image)
        self._scale = side / (2 * reach)
        self._corner = complex(-reach, reach)

    def _to_pixels(self, places: ArrayLike) -> tuple[NDArray[Any], NDArray[Any]]:
        """Columns and rows."""
        offsets = (np.asarray(places) - self._corner) * self._scale
        return np.floor(offsets.real).astype(int), np.floor(-offsets.imag).astype(int)

    def fill(self, colours: NDArray[Any]) -> None:
        """Covers the canvas with a grid of `colours [rows,columns,3]`."""
        cells = Image.fromarray(colours.astype(np.uint8))
        self.image.paste(cells.resize(self.image.size, Image.Resampling.NEAREST))

    def dots(self, places: Places, colours: ArrayLike, size: int = 1) -> None:
        """Squares of `size` pixels. NumPy sets them, since Pillow takes one colour for a call."""
        pixels = np.array(self.image)
        columns, rows = self._to_pixels(places)
        seen = (np.minimum(rows, columns) >= 0) & (np.maximum(rows, columns) <= len(pixels) - size)
        shown = np.broadcast_to(colours, (len(places), 3))[seen]
        for down, right in np.ndindex(size, size):
            pixels[rows[seen] + down, columns[seen] + right] = shown
        self.image.paste(Image.fromarray(pixels))

    def outline(self, polygon: list[complex], colour: Colour, width: int = 1) -> None:
        path = np.column_stack(self._to_pixels([*polygon, polygon[0]]))
        self._pen.line(path.ravel().tolist(), colour, width)

    def label(self, place: complex, text: str, colour: Colour, size: int) -> None:
        """Centres the text on `place`, or as near to it as keeps the text in view."""
        half = np.array([self._pen.textlength(text, font_size=size), size]) / 2
        x, y = np.clip(self._to_pixels(place), half, self.image.width - half).tolist()
        self._pen.text(
            (x, y),
            text,
            colour,
            anchor="mm",
            font_size=size,
            stroke_width=2,
            stroke_fill=BACKGROUND,
        )
