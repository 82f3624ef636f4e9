"""Trains a small sparse U-Net to tell ground, low objects and tall structures apart in a sweep.

python examples/train_sparse_segmenter.py [sweep.bin]

The labels come from the height of each column of voxels. The network's only feature is how full
each voxel is, so it has to learn them from the shape of the neighbourhood.
"""

import argparse
from pathlib import Path

import bevops
import torch
from bevops.sweeps import read_sweep, simulate_sweep
from torch import Tensor, nn

VOXEL_SIZE, RANGE, SHAPE = (0.4, 0.4, 0.2), (-32, -32, -3, 32, 32, 3.4), (32, 160, 160)
MOST_POINTS = 8
CLASSES = "ground", "low", "tall"
LOW_AND_TALL_METRES = 0.3, 2.1


def labels_from_heights(coords: Tensor) -> Tensor:
    _, z, y, x = coords.long().unbind(1)
    heights = z[:, None] * VOXEL_SIZE[2]
    columns = torch.stack([torch.zeros_like(z), y, x], 1)
    # The greatest height and the greatest depth add up to the column's extent.
    extremes, _, column = bevops.voxel_reduce(
        torch.cat([heights, -heights], 1), columns, "max", return_inverse=True
    )
    return torch.bucketize(extremes.sum(1)[column], heights.new_tensor(LOW_AND_TALL_METRES))


class Block(nn.Module):
    """A 3 x 3 x 3 convolution over any table, a norm and a ReLU."""

    def __init__(self, before: int, after: int) -> None:
        super().__init__()
        self.weight = nn.Parameter(torch.randn(after, 3, 3, 3, before) / (27 * before) ** 0.5)
        self.norm = nn.BatchNorm1d(after)

    def forward(self, features: Tensor, table: Tensor, inverse_rows: int | None = None) -> Tensor:
        features = bevops.sparse_conv(features, self.weight, table, inverse_rows=inverse_rows)
        normed: Tensor = self.norm(features)
        return normed.relu()


class UNet(nn.Module):
    def __init__(self) -> None:
        super().__init__()
        self.stem, self.down, self.middle = Block(1, 16), Block(16, 32), Block(32, 32)
        self.up, self.merge = Block(32, 16), Block(32, 16)
        self.head = nn.Linear(16, len(CLASSES))

    def forward(self, features: Tensor, coords: Tensor) -> Tensor:
        _, _, fine = bevops.sparse_neighbors(coords, SHAPE, 3)
        coarse_coords, coarse_shape, between = bevops.sparse_neighbors(
            coords, SHAPE, 3, kind="regular", stride=2, padding=1
        )
        _, _, coarse = bevops.sparse_neighbors(coarse_coords, coarse_shape, 3)

        skip = self.stem(features, fine)
        below = self.middle(self.down(skip, between), coarse)
        risen = self.up(below, between, inverse_rows=coords.shape[0])
        scores: Tensor = self.head(self.merge(torch.cat([risen, skip], 1), fine))
        return scores


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("sweep", type=Path, nargs="?", help="default: a simulated street")
    parser.add_argument("--steps", type=int, default=60)
    parser.add_argument("--device", default="cpu")
    options = parser.parse_args()

    torch.manual_seed(0)
    sweep = read_sweep(options.sweep) if options.sweep else simulate_sweep()
    points = torch.from_numpy(sweep).to(options.device)
    _, cells, counts = bevops.voxelize(points, VOXEL_SIZE, RANGE, MOST_POINTS, len(points))
    coords = nn.functional.pad(cells, (1, 0))  # all in scene 0
    features, labels = counts[:, None] / MOST_POINTS, labels_from_heights(coords)
    print(
        *(f"{int((labels == index).sum())} {name}" for index, name in enumerate(CLASSES)), sep=", "
    )

    model = UNet().to(options.device)
    optimizer = torch.optim.Adam(model.parameters(), lr=0.02)
    for step in range(options.steps + 1):
        scores = model(features, coords)
        loss = nn.functional.cross_entropy(scores, labels)
        if step % 10 == 0:
            accuracy = (scores.argmax(1) == labels).float().mean().item()
            print(f"step {step:3}  loss {loss.item():.4f}  accuracy {accuracy:.1%}")
        optimizer.zero_grad()
        loss.backward()
        optimizer.step()


if __name__ == "__main__":
    main()
