from bevops.check.cases.case import OperatorCase
from bevops.check.cases.draw import Arrays, Draw


def _scene(draw: Draw, n: int) -> Arrays:
    return [3 * draw.uniform(2, n, 4), 3 * draw.uniform(2, 30, 7)]


CASES = {
    "points_in_boxes": OperatorCase("points_in_boxes", _scene, features=(0, 1)),
    "points_in_boxes_all": OperatorCase("points_in_boxes_all", _scene, features=(0, 1)),
}
