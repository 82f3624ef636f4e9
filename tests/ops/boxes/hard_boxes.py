"""Pairs of boxes that are hard to measure."""

import json
import math
from pathlib import Path

import torch

PAIRS = 300


def uniform(low, high, *shape):
    return torch.empty(shape or PAIRS, dtype=torch.float64).uniform_(low, high)


def boxes(aspect=3.0):
    length = uniform(1, 6)
    return torch.stack(
        [uniform(-1, 1), uniform(-1, 1), length, length / aspect ** uniform(0, 1), uniform(-7, 7)],
        1,
    )


def changed(a, *, along=0.0, across=0.0, length=1.0, width=1.0, turn=0.0):
    """Moved in its own frame by shares of its sides, scaled, and turned."""
    x, y, w, h, angle = a.T
    shift = torch.complex(along * w, across * h) * torch.polar(torch.ones_like(angle), angle)
    return torch.stack([x + shift.real, y + shift.imag, w * length, h * width, angle + turn], 1)


def nested(a):
    share = uniform(0.1, 1)
    return changed(a, along=(1 - share) / 2, length=share)


def slightly():
    return uniform(-1, 1).sign() * 10 ** uniform(-8, -2)


FAMILIES = {
    "random": lambda a: boxes(),
    "identical": lambda a: a,
    "flipped by pi": lambda a: changed(a, turn=math.pi),
    "sides swapped": lambda a: changed(a, turn=math.pi / 2)[:, [0, 1, 3, 2, 4]],
    "nested with shared edges": nested,
    "nearly parallel": lambda a: changed(
        a, along=uniform(-1, 1), across=uniform(-1, 1), turn=slightly()
    ),
    "nearly identical": lambda a: changed(a, along=slightly(), across=slightly(), turn=slightly()),
    "sliding": lambda a: changed(a, along=uniform(-1, 1)),
    "touching": lambda a: changed(a, along=uniform(-1, 1), across=1 + slightly()),
    "much smaller": lambda a: changed(a, along=0.5, length=1e-3, width=1e-3, turn=uniform(0, 3)),
}
# As (scale, offset).
PLACES = {
    "here": (1, 0),
    "tiny": (1e-25, 0),
    "huge": (1e25, 0),
    "300 m away": (1, 300),
    "100 km away": (1, 1e5),
}


def placed(boxes, place):
    scale, offset = place
    return (
        boxes * boxes.new_tensor([scale] * 4 + [1]) + boxes.new_tensor([offset] * 2 + [0] * 3)
    ).float()


def raised(boxes, z, depth):
    """As 7 columns."""
    x, y, w, h, angle = boxes.T
    return torch.stack([x, y, z.to(x), w, h, depth.to(x), angle], 1)


def known_cases(operator):
    cases = json.loads(Path(__file__).with_name("box_cases.json").read_text())
    return [case for case in cases if case["op"] == operator]
