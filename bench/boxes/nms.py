import math
from collections.abc import Callable, Iterator
from dataclasses import replace
from functools import partial
from typing import Any

import bevops
import numpy as np
import torch
from torch import Tensor

from bench.boxes.overlap import aerial, in_degrees, scatter
from bench.case import Case, Contest, Peer, Setting, log_uniform, pick

OPERATOR = "nms_bev"
# mmcv compares each kept box with every later one, which takes minutes beyond this.
MOST_FOR_ALL_PAIRS = 10_000


def detections(setting: Setting) -> Tensor:
    """One frame's objects, seen from above."""
    if not setting.data:
        return scatter(setting, 280, 100)
    rows = np.loadtxt(setting.data / "detections/nuscenes_0344_centerpoint.txt", delimiter=",")
    boxes = rows[rows[:, 0] == 0][:, [10, 12, 9, 8, 13]] * [1, 1, 1, 1, -1]
    return torch.from_numpy(boxes).float().to(setting.device)


def proposals(objects: Tensor, count: int) -> Tensor:
    """Noisy copies of the objects, a tenth of them with the heading flipped."""
    boxes = objects[torch.randint(len(objects), (count,))]
    noise = 0.1 * torch.randn_like(boxes)
    boxes[:, :2] += noise[:, :2] * boxes[:, 2:4].amin(1, keepdim=True)
    boxes[:, 2:4] *= noise[:, 2:4].exp()
    boxes[:, 4] += noise[:, 4] + torch.pi * (torch.rand_like(noise[:, 4]) < 0.1)
    return boxes


def aerial_mosaic(setting: Setting, count: int) -> Tensor:
    """Copies of one image side by side, with about four proposals for each object."""
    image = aerial(setting.data).to(setting.device) if setting.data else scatter(setting, 536, 150)
    side = math.ceil(math.sqrt(count / 4 / len(image)))
    shifts = torch.zeros(side * side, 1, 5, device=setting.device)
    shifts[:, 0, :2] = torch.cartesian_prod(
        *[torch.arange(side).to(image) * image[:, :2].max()] * 2
    )
    return proposals((image + shifts).flatten(0, 1), count)


def _is_kept(count: int, kept: Any) -> Tensor:
    return torch.zeros(count).index_fill(0, torch.as_tensor(kept).cpu().long(), 1)


def _mmcv(boxes: Tensor, scores: Tensor, threshold: float) -> Peer:
    from mmcv.ops import nms_rotated

    return Peer(lambda: nms_rotated(boxes, scores, threshold)[1], partial(_is_kept, len(boxes)))


def _powerboxes(boxes: Tensor, scores: Tensor, threshold: float) -> Peer:
    from powerboxes import rtree_rotated_nms

    arrays = in_degrees(boxes.double(), 1).numpy(), scores.double().numpy()
    run = partial(rtree_rotated_nms, *arrays, threshold, 0.0)
    return Peer(run, partial(_is_kept, len(boxes)))


def _by_matrix(
    box_iou: Callable[..., Tensor], boxes: Tensor, scores: Tensor, threshold: float
) -> Tensor:
    """The greedy answer is the fixed point of suppression by the boxes that are still kept."""
    order = scores.argsort(descending=True)
    ranked = in_degrees(boxes[order], -1)
    suppresses = (box_iou(ranked, ranked, fmt="cxcywhr") > threshold).triu(1)
    kept = torch.ones_like(order, dtype=torch.bool)
    while not torch.equal(kept, again := ~(suppresses & kept[:, None]).any(0)):
        kept = again
    return order[kept]


def _torchvision(boxes: Tensor, scores: Tensor, threshold: float) -> Peer:
    from torchvision.ops import box_iou

    return Peer(
        partial(_by_matrix, box_iou, boxes, scores, threshold), partial(_is_kept, len(boxes))
    )


def contest(boxes: Tensor, threshold: float) -> Contest:
    given = boxes, (1 + torch.randperm(len(boxes))).to(boxes) / len(boxes), threshold
    peers: dict[str, Callable[[], Peer]] = {}
    if len(boxes) <= MOST_FOR_ALL_PAIRS or boxes.is_cuda:
        peers["mmcv"] = partial(_mmcv, *given)
    if boxes.is_cpu:
        peers["powerboxes"] = partial(_powerboxes, *given)
    elif len(boxes) <= MOST_FOR_ALL_PAIRS:
        peers["torchvision"] = partial(_torchvision, *given)
    return Contest(partial(bevops.nms_bev, *given), peers, partial(_is_kept, len(boxes)))


def _clustered(setting: Setting, count: int, threshold: float) -> Contest:
    return contest(proposals(detections(setting), count), threshold)


def _padded(setting: Setting, count: int, threshold: float) -> Contest:
    """With a place for every box, since the peers have no cap."""
    plain = _clustered(setting, count, threshold)
    boxes, scores, _ = plain.ours.args
    return replace(
        plain,
        ours=partial(bevops.nms_bev_padded, boxes, scores, threshold, count),
        answer=lambda found: plain.answer(found[0][: found[1]]),
    )


def _scattered(setting: Setting, count: int, threshold: float) -> Contest:
    return contest(scatter(setting, count, 8 * math.sqrt(count)), threshold)


def image_proposals(objects: int, count: int) -> Tensor:
    """Corners of noisy copies of objects, 16 to 512 pixels wide, in an image of 1344 x 800."""
    centres = torch.rand(objects, 2) * torch.tensor([1344, 800])
    sizes = 16 * 32 ** torch.rand(objects, 1) * 2 ** (torch.rand(objects, 2) - 0.5)
    chosen = torch.randint(objects, (count,))
    centres = centres[chosen] + 0.1 * sizes[chosen] * torch.randn(count, 2)
    sizes = sizes[chosen] * (0.1 * torch.randn(count, 2)).exp()
    return torch.cat([centres - sizes / 2, centres + sizes / 2], 1)


def _upright(setting: Setting, objects: int, count: int, threshold: float) -> Contest:
    boxes = image_proposals(objects, count).to(setting.device)
    given = boxes, (1 + torch.randperm(count)).to(boxes) / count, threshold
    answer = partial(_is_kept, count)

    def torchvision() -> Peer:
        from torchvision.ops import nms

        return Peer(partial(nms, *given), answer)

    def mmcv() -> Peer:
        from mmcv.ops import nms

        return Peer(lambda: nms(*given)[1], answer)

    ours = partial(bevops.nms_bev, *given, format="xyxy")
    return Contest(ours, {"torchvision": torchvision, "mmcv": mmcv}, answer)


def listed(setting: Setting) -> Iterator[Case]:
    case = partial(
        Case, OPERATOR, target=10 if setting.on_gpu else 100, peer_targets={"powerboxes": 5}
    )
    for count, threshold in ((4096, 0.01), (4096, 0.2), (9000, 0.8)):
        yield case(
            f"{count} clustered at {threshold}", partial(_clustered, setting, count, threshold)
        )
    yield case("4096 scattered at 0.2", partial(_scattered, setting, 4096, 0.2))
    for count in (4096, 100_000):
        yield case(
            f"{count} aerial at 0.1",
            partial(lambda n: contest(aerial_mosaic(setting, n), 0.1), count),
        )
    for objects in (100, 3000):
        build = partial(_upright, setting, objects, 9000, 0.7)
        yield Case(OPERATOR, f"9000 upright round {objects} objects at 0.7", build, 10)
    padded = case("4096 clustered at 0.2", partial(_padded, setting, 4096, 0.2))
    yield replace(padded, operator="nms_bev_padded")


def drawn(rng: np.random.Generator, setting: Setting) -> Case:
    count, threshold = log_uniform(rng, 1, 5000), pick(rng, 0.01, 0.1, 0.3, 0.5, 0.7, 0.9)
    objects, extent = log_uniform(rng, 1, count), pick(rng, 10, 100, 1000)
    dtype = pick(rng, torch.float32, torch.float32, torch.float64)
    if rng.random() < 0.25:
        build = partial(_upright, setting, objects, count, threshold)
        return Case(OPERATOR, f"{count} upright round {objects} objects at {threshold}", build)
    return Case(
        OPERATOR,
        f"{count} round {objects} objects over {extent} m at {threshold}, {dtype}",
        lambda: contest(proposals(scatter(setting, objects, extent), count).to(dtype), threshold),
    )


def smallest() -> dict[str, tuple[Any, ...]]:
    arguments = torch.ones(2, 5), torch.ones(2), 0.5
    return {OPERATOR: arguments, "nms_bev_padded": (*arguments, 2)}


def growing(setting: Setting) -> dict[str, Callable[[int], Contest]]:
    return {"nms_bev, 100,000 scattered": lambda n: _scattered(setting, 100_000 * n, 0.2)}
