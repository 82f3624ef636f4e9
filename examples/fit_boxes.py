"""Fits 3-D boxes to their targets by gradient descent on an IoU loss.

python examples/fit_boxes.py
"""

import argparse

import bevops
import torch
from torch import Tensor

COUNT, STEPS = 256, 300


def make_cars() -> Tensor:
    """[COUNT,7]: centre, size and heading."""
    low = torch.tensor([-50, -50, -1, 3.5, 1.6, 1.4, -torch.pi])
    high = torch.tensor([50, 50, 1, 5.5, 2.1, 2.0, torch.pi])
    return low + (high - low) * torch.rand(COUNT, 7)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--device", default="cpu")
    device = parser.parse_args().device

    torch.manual_seed(0)
    targets = make_cars().to(device)
    # IoU is flat where boxes are apart, so each must start on its target.
    errors = torch.tensor([1, 1, 0.5, 1.5, 0.6, 0.5, 0.5]) * (2 * torch.rand(COUNT, 7) - 1)
    boxes = (targets + errors.to(device)).requires_grad_()
    optimizer = torch.optim.Adam([boxes], lr=0.05)
    schedule = torch.optim.lr_scheduler.CosineAnnealingLR(optimizer, STEPS)

    for step in range(STEPS + 1):
        iou = bevops.boxes_iou_3d(boxes, targets, aligned=True)
        if step % 50 == 0:
            print(f"step {step:3}  mean IoU {iou.mean().item():.4f}  worst {iou.min().item():.4f}")
        optimizer.zero_grad()
        (1 - iou).mean().backward()
        optimizer.step()
        schedule.step()


if __name__ == "__main__":
    main()
