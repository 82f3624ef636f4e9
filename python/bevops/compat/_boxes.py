"""Boxes as other libraries take them."""

from bevops._arrays import Array


def box_rows(
    name: str, argument: str, boxes: Array, columns: int, *, or_more: bool = False
) -> Array:
    """Checks `[N,columns]`. No boxes may come in any shape, such as that of `torch.zeros(0)`."""
    if not hasattr(boxes, "shape"):
        raise TypeError(f"{name}: {argument} must be a tensor, got {type(boxes).__name__}")
    if boxes.ndim == 2 and (boxes.shape[1] >= columns if or_more else boxes.shape[1] == columns):
        return boxes
    if boxes.ndim and not len(boxes):
        return boxes.reshape(0, columns)
    raise ValueError(
        f"{name}: {argument} must have shape [N,{columns}{'+' * or_more}], got {list(boxes.shape)}"
    )


def box_pair(name: str, boxes_a: Array, boxes_b: Array, columns: int) -> tuple[Array, Array]:
    return box_rows(name, "boxes_a", boxes_a, columns), box_rows(name, "boxes_b", boxes_b, columns)
