"""Trains a small MapTR-style layer to read lane markings from a camera into a bird's-eye map.

python examples/train_map_layer.py
torchrun --standalone --nproc-per-node=2 examples/train_map_layer.py
"""

import argparse
import os
import sys
from pathlib import Path
from typing import NoReturn

import bevops
import torch
from torch import Tensor, distributed, nn
from torch.nn.parallel import DistributedDataParallel

IMAGE_HEIGHT, IMAGE_WIDTH = 24, 48
MAP_SIDE = 16
HEADS, CHANNELS = 2, 8
BATCH = 8
# The camera looks along the ground, and sees it from this near to this far, in metres.
NEAR, FAR, HALF_WIDTH = 4.0, 12.0, 3.0


def map_cells_in_image() -> Tensor:
    """[MAP_SIDE * MAP_SIDE, 2]: the pixel that each cell of the map projects to."""
    ahead, aside = torch.cartesian_prod(
        torch.linspace(NEAR, FAR, MAP_SIDE), torch.linspace(-HALF_WIDTH, HALF_WIDTH, MAP_SIDE)
    ).unbind(1)
    x = (aside / HALF_WIDTH * NEAR / ahead + 1) / 2 * (IMAGE_WIDTH - 1)
    return torch.stack([x, NEAR / ahead * (IMAGE_HEIGHT - 1)], 1) + 0.5


def make_batch() -> tuple[Tensor, Tensor]:
    """Noisy images of one lane marking each, and the maps that they show."""
    offset = HALF_WIDTH * (torch.rand(BATCH, 1, 1) - 0.5)

    def marking(aside: Tensor) -> Tensor:
        return torch.exp(-(((aside - offset) / 0.6) ** 2))

    nearness = torch.linspace(0, 1, IMAGE_HEIGHT).clamp(min=0.1)[:, None]
    images = marking(torch.linspace(-HALF_WIDTH, HALF_WIDTH, IMAGE_WIDTH) / nearness)[:, None]
    maps = marking(torch.linspace(-HALF_WIDTH, HALF_WIDTH, MAP_SIDE).expand(MAP_SIDE, -1))
    return images + 0.2 * torch.randn_like(images), maps.flatten(1)


class MapLayer(nn.Module):
    """Each map cell attends to a 3 x 3 kernel round its pixel, with weights of its own."""

    locations: Tensor

    def __init__(self) -> None:
        super().__init__()
        self.backbone = nn.Conv2d(1, HEADS * CHANNELS, 3, padding=1)
        self.kernel_logits = nn.Parameter(torch.zeros(MAP_SIDE**2, HEADS, 1, 9))
        self.head = nn.Linear(HEADS * CHANNELS, 1)
        kernel = torch.cartesian_prod(*[torch.arange(-1.0, 2)] * 2)
        self.register_buffer("locations", map_cells_in_image()[:, None, None, None] + kernel)

    def forward(self, images: Tensor) -> Tensor:
        batch = len(images)
        # The convolution's own layout, as a [B,K,H,D] view: no copy is needed.
        value = self.backbone(images).relu().view(batch, HEADS, CHANNELS, -1).permute(0, 3, 1, 2)
        cells = bevops.geometric_kernel_attention(
            value,
            [[IMAGE_HEIGHT, IMAGE_WIDTH]],
            [0],
            self.locations.expand(batch, -1, HEADS, -1, -1, -1),
            self.kernel_logits.softmax(-1).expand(batch, -1, -1, -1, -1),
        )
        maps: Tensor = self.head(cells)
        return maps.squeeze(2)


def leave_process_group() -> NoReturn:
    """Ends this rank without shutting the interpreter down.

    Gloo's threads can outlive the group. One that frees a tensor needs the GIL, and aborts the
    process if Python is shutting down by then.
    """
    distributed.barrier()
    distributed.destroy_process_group()
    sys.stdout.flush()
    sys.stderr.flush()
    os._exit(0)


def main() -> None:
    parser = argparse.ArgumentParser(description="Train a small MapTR-style layer.")
    parser.add_argument("--save-gradients", type=Path, help="write the first step's gradients here")
    options = parser.parse_args()
    rank, ranks = int(os.environ.get("RANK", "0")), int(os.environ.get("WORLD_SIZE", "1"))

    torch.manual_seed(0)
    layer = MapLayer()
    model: nn.Module = layer
    if ranks > 1:
        distributed.init_process_group("gloo")
        model = DistributedDataParallel(layer)
    optimizer = torch.optim.Adam(model.parameters(), 0.01)

    for step in range(101):
        images, maps = (tensor[rank::ranks] for tensor in make_batch())
        loss = nn.functional.mse_loss(model(images), maps)
        optimizer.zero_grad()
        loss.backward()
        if rank == 0 and step == 0 and options.save_gradients:
            torch.save(
                {name: p.grad for name, p in layer.named_parameters()}, options.save_gradients
            )
        if rank == 0 and step % 20 == 0:
            print(f"step {step:3}  loss {loss.item():.5f}")
        optimizer.step()
    if ranks > 1:
        leave_process_group()


if __name__ == "__main__":
    main()
