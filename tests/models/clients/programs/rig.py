"""Six small cameras that look outwards, and two cars."""

import numpy as np
import torch

HEIGHT, WIDTH, CAMERAS = 96, 160, 6
LENS = np.array([[80, 0, WIDTH / 2, 0], [0, 80, HEIGHT / 2, 0], [0, 0, 1, 0], [0, 0, 0, 1]])
TO_CAMERAS = np.array(
    [
        [
            [np.sin(yaw), -np.cos(yaw), 0, 0],
            [0, 0, -1, 0],
            [np.cos(yaw), np.sin(yaw), 0, 0],
            [0, 0, 0, 1],
        ]
        for yaw in np.arange(CAMERAS) * 2 * np.pi / CAMERAS
    ]
)
CARS = torch.tensor(
    [[8, 2, -1.7, 1.6, 3.9, 1.5, 0.1, 1, 0], [-6, -3, -1.7, 1.6, 3.9, 1.5, 1.5, 0, 1]]
)
LABELS = torch.tensor([0, 1])


def images(*leading):
    return torch.randn(*leading, CAMERAS, 3, HEIGHT, WIDTH)
