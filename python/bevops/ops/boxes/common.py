"""The names of box formats."""

from typing import Literal, TypeAlias

BoxFormat: TypeAlias = Literal["xyxyr", "xywhr", "xyzxyzr", "xyzwhdr", "xyxy"]
Box3dFormat: TypeAlias = Literal["xyzxyzr", "xyzwhdr"]
BoxOrigin: TypeAlias = Literal["center", "bottom"]
