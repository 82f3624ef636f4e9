import bevops
import pytest
import torch

from tests.support import oracles
from tests.support.arrays import FLOATS, assert_close

GRID = (0.5, 1.0, 2.0), (0.0, -1.0, -1.0, 2.0, 2.0, 3.0)


def sweep(count, device, dtype=torch.float32):
    """Some points are outside, and none is near a face of its cell."""
    points = (2 * torch.randint(-4, 20, (count, 4)) + 1) / 16
    return points.to(device, dtype).requires_grad_()


def squares_in_voxels(points, voxelize=bevops.voxelize):
    return voxelize(points, *GRID, 2, 9)[0].square().sum()


def expected_gradient(points):
    exact = points.detach().cpu().double().requires_grad_()
    return torch.autograd.grad(squares_in_voxels(exact, oracles.voxelize), exact)[0]


@pytest.mark.parametrize("dtype", FLOATS)
@pytest.mark.parametrize(
    ("count", "limits"), [(90, (2, 9)), (90, (0, 9)), (90, (3, 0)), (0, (2, 9))]
)
@pytest.mark.parametrize("in_scenes", [False, True])
def test_each_kept_point_gets_the_gradient_of_its_row(device, dtype, count, limits, in_scenes):
    points = sweep(count, device, dtype)
    batch = torch.arange(count) // 40 if in_scenes else None
    exact = points.detach().cpu().double().requires_grad_()
    expected = oracles.voxelize(exact, *GRID, *limits, batch)[0]
    grad = torch.randint(1, 100, expected.shape).double()
    grad[expected == 0] = torch.nan  # the padding's reaches no point
    expected.backward(grad)
    bevops.voxelize(points, *GRID, *limits, batch=batch)[0].backward(grad.to(points))
    assert torch.equal(points.grad.cpu().double(), exact.grad)


@pytest.mark.parametrize(
    ("count", "limits"), [(90, (2, 9)), (90, (2, 50)), (90, (0, 9)), (90, (3, 0)), (0, (2, 9))]
)
@pytest.mark.parametrize("in_scenes", [False, True])
def test_the_gradient_of_spare_voxels_reaches_no_point(device, count, limits, in_scenes):
    points = sweep(count, device)
    ptr = torch.tensor([0, count // 3, count // 3, count]) if in_scenes else None
    exact = points.detach().cpu().double().requires_grad_()
    expected = oracles.voxelize_padded(exact, *GRID, *limits, ptr)[0]
    grad = torch.randint(1, 100, expected.shape).double()
    grad[expected == 0] = torch.nan
    expected.backward(grad)
    bevops.voxelize_padded(points, *GRID, *limits, ptr=ptr)[0].backward(grad.to(points))
    assert torch.equal(points.grad.cpu().double(), exact.grad)


def test_the_padded_gradient_reads_no_data_on_the_host():
    """A meta tensor has none, so any synchronisation or data-dependent size would raise."""
    points, ptr = sweep(90, "meta"), torch.empty(4, dtype=torch.int64, device="meta")
    voxels = bevops.voxelize_padded(points, *GRID, 2, 9, ptr=ptr)[0]
    (grad,) = torch.autograd.grad(voxels.square().sum(), points, create_graph=True)
    (second,) = torch.autograd.grad(grad.sum(), points)
    assert (voxels.shape, grad.shape, second.shape) == ((27, 2, 4), (90, 4), (90, 4))


def test_points_far_down_a_cloud_get_their_own_gradients(device):
    points = (torch.rand(200_000, 4, device=device) * 100).requires_grad_()
    voxels, _, _ = bevops.voxelize(points, (1, 1, 1), (0, 0, 0, 101, 101, 101), 9, len(points))
    voxels.backward(voxels.detach())
    assert torch.equal(points.grad, points)


def test_voxelize_is_twice_differentiable(device):
    def voxels(points):
        return bevops.voxelize(points, *GRID, 2, 3)[0]

    points = sweep(12, device, torch.float64)
    assert torch.autograd.gradcheck(voxels, points)
    assert torch.autograd.gradgradcheck(voxels, points)


def test_the_gradient_of_voxelize_compiles(device):
    compiled = torch.compile(squares_in_voxels, fullgraph=True, dynamic=True, backend="aot_eager")
    points = sweep(30, device)
    assert_close(torch.autograd.grad(compiled(points), points)[0], expected_gradient(points))
