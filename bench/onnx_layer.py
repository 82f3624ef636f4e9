"""One layer of BEVFormer's encoder, at the sizes of its three published models."""

from dataclasses import dataclass

import bevops
import torch
from torch import Tensor, nn

CHANNELS, HEADS, CAMERAS = 256, 8, 6
Levels = list[tuple[int, int]]


@dataclass(frozen=True)
class Sizes:
    side: int  # of the bird's-eye grid
    levels: Levels  # of each camera's features


MODELS = {
    "tiny": Sizes(50, [(15, 25)]),
    "small": Sizes(150, [(23, 40)]),
    "base": Sizes(200, [(116, 200), (58, 100), (29, 50), (15, 25)]),
}


class Attention(nn.Module):
    """Deformable attention, from each of `frames` values to the same queries."""

    def __init__(self, levels: Levels, points: int, frames: int) -> None:
        super().__init__()
        self.levels, self.frames = levels, frames
        samples = frames * HEADS * len(levels) * points
        self.offsets = nn.Linear(frames * CHANNELS, 2 * samples)
        self.weights = nn.Linear(frames * CHANNELS, samples)
        self.value = nn.Linear(CHANNELS, CHANNELS)
        nn.init.normal_(self.offsets.bias, std=2)  # pixels

    def _by_frame(self, numbers: Tensor) -> Tensor:
        return torch.unflatten(numbers, 2, (self.frames, HEADS, -1)).transpose(1, 2).flatten(0, 1)

    def forward(self, queries: Tensor, value: Tensor, anchors: Tensor) -> Tensor:
        count = len(self.levels)
        offsets = self._by_frame(self.offsets(queries)).unflatten(3, (count, -1, 2))
        weights = self._by_frame(self.weights(queries)).softmax(3).unflatten(3, (count, -1))
        extents = torch.tensor([[(width, height)] for height, width in self.levels]).float()
        locations = anchors[:, :, None, None, None] + offsets / extents
        starts = [sum(h * w for h, w in self.levels[:level]) for level in range(count)]
        value = self.value(value).unflatten(2, (HEADS, -1))
        found: Tensor = bevops.ms_deform_attn(value, self.levels, starts, locations, weights)
        return found


class EncoderLayer(nn.Module):
    """Temporal self-attention, cross-attention to the cameras, and a feed-forward network."""

    def __init__(self, sizes: Sizes) -> None:
        super().__init__()
        self.temporal = Attention([(sizes.side, sizes.side)], points=4, frames=2)
        self.spatial = Attention(sizes.levels, points=8, frames=1)
        self.outputs = nn.ModuleList(nn.Linear(CHANNELS, CHANNELS) for _ in range(2))
        self.norms = nn.ModuleList(nn.LayerNorm(CHANNELS) for _ in range(3))
        self.feed_forward = nn.Sequential(
            nn.Linear(CHANNELS, 2 * CHANNELS), nn.ReLU(), nn.Linear(2 * CHANNELS, CHANNELS)
        )

    def forward(
        self,
        bev: Tensor,
        previous: Tensor,
        cells: Tensor,
        features: Tensor,
        seen: Tensor,
        pixels: Tensor,
        views: Tensor,
    ) -> Tensor:
        queries = torch.cat([previous, bev], 1)[None]
        found = self.temporal(queries, torch.stack([previous, bev]), cells).mean(0)
        bev = self.norms[0](bev + self.outputs[0](found))

        found = self.spatial(nn.functional.embedding(seen, bev), features, pixels)
        found = bevops.scatter(found.flatten(0, 1), seen.flatten(), size=len(bev)) / views
        bev = self.norms[1](bev + self.outputs[1](found))
        result: Tensor = self.norms[2](bev + self.feed_forward(bev))
        return result


def arguments(sizes: Sizes) -> tuple[Tensor, ...]:
    """Each camera sees the quarter of the grid that lies nearest to its direction."""
    steps = (torch.arange(sizes.side) + 0.5) / sizes.side
    cells = torch.cartesian_prod(steps, steps).flip(1)
    x, y = (cells - 0.5).unbind(1)
    turns = torch.atan2(y, x) / (2 * torch.pi) - torch.arange(CAMERAS)[:, None] / CAMERAS
    turns -= turns.round()
    seen = turns.abs().topk(len(cells) // 4, largest=False).indices.sort().values
    rows = 0.5 + 0.5 / (1 + 20 * torch.hypot(x, y))  # the far ground is near the horizon
    pixels = torch.stack([0.5 + 4 * turns.gather(1, seen), rows[seen]], 2)
    views = seen.flatten().bincount(minlength=len(cells)).clamp(min=1).float()[:, None]
    features = torch.randn(CAMERAS, sum(h * w for h, w in sizes.levels), CHANNELS)
    bev, previous = (torch.randn(len(cells), CHANNELS) for _ in range(2))
    return bev, previous, cells[None], features, seen, pixels, views
