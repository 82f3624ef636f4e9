"""Each family past 2^31 elements. Unwritten zeros take no memory, so 10 GB is enough."""

import bevops
import numpy as np
import pytest
import torch

from tests.support import oracles

LIMIT = 2**31


def zeros(*shape, dtype=np.float16):
    array = np.zeros(shape, dtype)
    assert array.size > LIMIT
    return array


def spread_out(rows):
    """The same rows, with the last of them past element 2^31."""
    view = zeros(len(rows), LIMIT // (len(rows) - 1) + 1, dtype=rows.dtype)[:, : rows.shape[1]]
    view[:] = rows
    return view


def test_pairwise_boxes():
    count = 46_400
    boxes = np.tile(np.float32([0, 0, 4, 2, 0.5]), (count, 1))
    boxes[:, 0] = 3 * np.arange(count)
    iou = bevops.boxes_overlap_bev(boxes, boxes, mode="iou")
    assert iou.size > LIMIT
    last = torch.from_numpy(boxes[-3:])
    np.testing.assert_allclose(
        iou[-3:, -3:], oracles.boxes_overlap_bev(last, last, mode="iou"), atol=1e-5
    )
    assert not iou[-1, :-3].any()


def test_points_in_boxes():
    boxes = np.ones((2100, 7), np.float32)
    boxes[:, 0] = 3 * np.arange(len(boxes))
    points = np.full((2**20, 3), -9, np.float32)
    points[-1] = boxes[-1, :3]
    inside = bevops.points_in_boxes(points, boxes, all=True)
    assert inside.size > LIMIT
    assert inside[-1, -1]
    assert np.count_nonzero(inside) == 1


@pytest.mark.parametrize("channels_last", [False, True])
def test_grid_sample_of_a_huge_image(channels_last):
    image = (
        zeros(1, 2048, 2048, 520).transpose(0, 3, 1, 2)
        if channels_last
        else zeros(1, 520, 2048, 2048)
    )
    image[0, -1, -1, -1] = 7
    corner = np.ones((1, 1, 1, 2), np.float32)
    output = bevops.grid_sample(image, corner, align_corners=True)
    assert output.ravel().tolist() == [0] * 519 + [7]
    grad, _ = bevops.grid_sample_backward(output, image, corner, align_corners=True)
    assert grad[0, -1, -1, -1] == 7
    assert np.count_nonzero(grad.view(np.int16)) == 1


def test_grid_sample_into_a_huge_result():
    image = np.arange(2 * 520, dtype=np.float16).reshape(1, 520, 1, 2)
    grid = np.full((1, 2048, 2048, 2), -1, np.float32)
    grid[0, -1, -1] = 1
    output = bevops.grid_sample(image, grid, align_corners=True)
    assert output.size > LIMIT
    assert output[0, -1, -1, -2:].tolist() == [1038, 1039]


@pytest.mark.parametrize(
    ("name", "location"),
    [("geometric_kernel_attention", 0), ("ms_deform_attn", 0.5), ("deformable_aggregation", 0.5)],
)
def test_pyramids(name, location):
    keys, heads = 2**21, 33
    value = zeros(1, keys, heads, 32)
    value[0, -1, -1, -1] = 7
    rest = (
        [[1, 1]],
        [keys - 1],
        np.full((1, 1, heads, 1, 1, 2), location),
        np.ones((1, 1, heads, 1, 1)),
    )
    if name == "deformable_aggregation":
        value = value.reshape(1, keys, -1)
        rest = ([rest[0]], [rest[1]], rest[2][:, :, 0], rest[3].reshape(1, 1, 1, 1, 1, heads))
    output = getattr(bevops, name)(value, *rest)
    assert output.ravel().tolist() == [0] * (heads * 32 - 1) + [7]
    grad = getattr(bevops, f"{name}_backward")(output, value, *rest)[0]
    assert grad.ravel()[-1] == 7
    assert np.count_nonzero(grad.view(np.int16)) == 1


def test_bev_pool():
    shape = (1, 1, 4096, 4096, 130)
    features = np.arange(130, dtype=np.float16).reshape(1, 1, 1, 1, -1)
    inputs = (None, features, None, np.array([0]), np.array([4096**2 - 1]), shape)
    grid = bevops.bev_pool(*inputs)
    assert grid.size > LIMIT
    assert grid[0, :, 0, -1, -1].tolist() == list(range(130))
    np.testing.assert_array_equal(bevops.bev_pool_backward(grid, *inputs)[1], features)


def test_la_preprocess():
    query, small = zeros(1, 2**19 - 1, 33, 128), np.ones((1, 1, 1, 1), np.float16)
    query[0, -1, -1, -1] = 7
    padded = bevops.la_preprocess(query, small, small)[0]
    assert padded[0, -1, -3:, -1].tolist() == [0, 7, 0]


def test_searches_of_points_that_lie_far_apart_in_memory():
    points = np.random.default_rng(0).random((300, 3), np.float32)
    far = spread_out(points)
    np.testing.assert_array_equal(bevops.radius(far, far, 0.2), bevops.radius(points, points, 0.2))
    np.testing.assert_array_equal(bevops.knn_graph(far, 5), bevops.knn_graph(points, 5))
    np.testing.assert_array_equal(
        bevops.knn_padded(far, far, 5)[0].ravel(), bevops.knn(points, points, 5)[1]
    )
    np.testing.assert_array_equal(
        bevops.farthest_point_sample(far, 300), bevops.farthest_point_sample(points, 300)
    )


def test_voxels():
    count = 2**16
    points = np.full((count, 4), 0.5, np.float32)
    points[:, 0] += np.arange(count)
    voxels, coords, counts = bevops.voxelize(points, [1, 1, 1], [0, 0, 0, count, 1, 1], 8200, count)
    assert voxels.size > LIMIT
    assert (coords[-1].tolist(), counts[-1]) == ([0, 0, count - 1], 1)
    np.testing.assert_array_equal(voxels[-1, 0], points[-1])
    assert not voxels[-1, 1:].any()


def test_padded_voxels():
    count = 2**16
    points = np.full((count, 4), 0.5, np.float16)
    points[:, 0], points[:, 1] = np.divmod(np.arange(count), 256)
    grid = [1, 1, 1], [0, 0, 0, 256, 256, 1]
    voxels, coords, counts, real = bevops.voxelize_padded(points, *grid, 8200, count + 1)
    assert voxels[:real].size > LIMIT
    assert (coords[-2:].tolist(), counts[-2:].tolist()) == ([[0, 255, 255], [-1, -1, -1]], [1, 0])
    np.testing.assert_array_equal(voxels[-2, 0], points[-1])
    assert not voxels[-1].any()


def test_voxel_reduce():
    features = zeros(2**21, 1025)
    features[-1, -1] = 7
    coords = np.zeros((len(features), 3), np.int32)
    coords[:, 2] = np.arange(len(features)) // 1024
    largest, _ = bevops.voxel_reduce(features, coords)
    assert largest[-1, -1] == 7
    assert np.count_nonzero(largest) == 1
