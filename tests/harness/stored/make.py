"""Stores programs that call every operator, made by the bevops and PyTorch that run this."""

import io
import zipfile
from pathlib import Path

import bevops
import bevops.torch
import torch
from torch.jit._trace import trace

ops = torch.ops.bevops


def sampling(image, grid):
    options = "bicubic", "border", True, 1, 0
    sampled = ops.grid_sample(image, grid, *options)
    return [sampled, *ops.grid_sample_backward(sampled, image, grid, *options, True, True, True)]


def attention(value, shapes, starts, locations, weights):
    per_camera = (
        value.flatten(2),
        shapes[None],
        starts[None],
        locations[:, :, :, 0, :1],
        weights[:, :, :, None],
    )
    results = []
    for name, inputs in (
        ("ms_deform_attn", (value, shapes, starts, locations, weights)),
        ("geometric_kernel_attention", (value, shapes, starts, 3 * locations, weights)),
        ("deformable_aggregation", per_camera),
    ):
        result = getattr(ops, name)(*inputs)
        results += [result, *getattr(ops, f"{name}_backward")(result, *inputs)]
    return results


def tokens(value):
    inputs = value, value[:, :3], value[:, 3:]
    made = ops.la_preprocess(*inputs, 4, "bfloat16")
    filled = [torch.zeros_like(tensor) for tensor in made]
    ops.la_preprocess_into(*filled, *inputs, 4, "bfloat16")
    return [*made, *filled]


def pooling(features, depth, ranks):
    arguments = features, ranks[0], ranks[1], depth, ranks[2], 1, 2, 3, False
    pooled = ops.bev_pool(*arguments)
    return [pooled, *ops.bev_pool_backward(pooled, *arguments)]


def rotated(boxes, points):
    a, b = boxes[:3], boxes[3:]
    flat = a, b, "xyzwhdr", "iof", False, True, 0.25, True
    solid = a, b, "xyzwhdr", "bottom", False, False, True
    overlap, iou = ops.boxes_overlap_bev(*flat), ops.boxes_iou_3d(*solid)
    inside = points[None], boxes[None], "xyzwhdr", "bottom", False, True
    return [
        overlap,
        iou,
        *ops.boxes_overlap_bev_backward(overlap, *flat),
        *ops.boxes_iou_3d_backward(iou, *solid),
        ops.nms_bev(boxes, boxes[:, 0], None, 0.4, "xyzwhdr", 3, False, True),
        ops.points_in_boxes(*inside),
        ops.points_in_boxes_all(*inside),
    ]


def clouds(points, ptr):
    pair = points, points + 0.125, ptr, ptr, None, None
    grid = points, ptr, None, 1.0, 0.5, 2.0, 0.0, 0.5, -1.0, 3.0, 2.5, 5.0
    coords = ops.voxel_coords(*grid, True)
    reduced, cells, inverse = ops.voxel_reduce(points, coords, "mean")
    return [
        ops.farthest_point_sample(points[None], ptr, None, None, 3, 1),
        ops.knn(*pair, 2),
        ops.knn_graph(points, ptr, None, 2, True),
        ops.radius(*pair, 1.25, 2, "nearest"),
        ops.radius_graph(points, ptr, None, 1.25, 2, "nearest", True),
        *ops.radius_padded(*pair, 1.25, 2, "nearest"),
        *ops.voxelize(*grid, 2, 3, True),
        coords,
        reduced,
        cells,
        inverse,
        ops.voxel_reduce_backward(reduced, points, inverse, "mean"),
    ]


class EveryOperator(torch.nn.Module):
    def forward(self, given):
        return (
            *sampling(given["image"], given["grid"]),
            *attention(*(given[k] for k in ("value", "shapes", "starts", "locations", "weights"))),
            *tokens(given["value"]),
            *pooling(given["features"], given["depth"], given["ranks"]),
            *rotated(given["boxes"], given["points"]),
            *clouds(given["points"], given["ptr"]),
        )


def inputs():
    torch.manual_seed(0)
    return {
        "image": torch.rand(1, 2, 3, 4),
        "grid": 2 * torch.rand(1, 2, 3, 2) - 1,
        "value": torch.rand(1, 8, 2, 2),
        "shapes": torch.tensor([[2, 3], [1, 2]]),
        "starts": torch.tensor([0, 6]),
        "locations": torch.rand(1, 3, 2, 2, 2, 2),
        "weights": torch.rand(1, 3, 2, 2, 2),
        "features": torch.rand(1, 1, 2, 3, 2),
        "depth": torch.rand(1, 1, 2, 2, 3),
        "ranks": torch.randint(6, (3, 9)),
        "boxes": 1 + torch.rand(6, 7),
        "points": 0.5 + 2 * torch.rand(12, 3),
        "ptr": torch.tensor([0, 5, 12]),
    }


def store(path, save):
    """Compressed, and without the records that name this machine's source files."""
    saved = io.BytesIO()
    save(saved)
    with zipfile.ZipFile(saved) as whole, zipfile.ZipFile(path, "w", zipfile.ZIP_DEFLATED) as kept:
        for name in whole.namelist():
            if not name.endswith(".debug_pkl"):
                kept.writestr(name, whole.read(name))


def main():
    release = ".".join(torch.__version__.split(".")[:2])
    folder = Path(__file__).parent / f"bevops-{bevops.__version__}-torch-{release}"
    folder.mkdir(exist_ok=True)
    model, given = EveryOperator(), inputs()
    call = {"inputs": given, "results": model(given)}
    store(folder / "call.pt", lambda file: torch.save(call, file))
    exported = torch.export.export(model, (given,), strict=False)
    for node in exported.graph.nodes:
        node.meta.pop("stack_trace", None)
    store(folder / "exported.pt2", lambda file: torch.export.save(exported, file))
    traced = trace(model, (given,), check_trace=False)
    store(folder / "traced.pt", lambda file: file.write(traced.save_to_buffer()))
    signatures = sorted(str(getattr(ops, name).default._schema) for name in ops)
    (folder / "signatures.txt").write_text("\n".join(signatures) + "\n")


if __name__ == "__main__":
    main()
