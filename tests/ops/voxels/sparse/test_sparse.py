import bevops
import numpy as np
import pytest
import torch
from hypothesis import given, settings
from hypothesis import strategies as st
from torch import nn

from tests.support.arrays import assert_close, seeds
from tests.support.recorders import compiled, exported

channel_counts = st.sampled_from([1, 3, 5, 130])


def to_dense(features, coords, shape):
    """Three scenes, with duplicates added up."""
    grid = features.new_zeros(3, *shape, features.shape[1])
    return grid.index_put(tuple(coords.T), features, accumulate=True).movedim(-1, 1)


def dense_layer(image, weight, kind, stride, padding, dilation, output_padding):
    """PyTorch's convolution. A fourth axis is a sum over its taps."""
    if image.ndim < 6:
        transposed = kind == "transposed"
        weight = weight.movedim(-1, 0 if transposed else 1)
        extra = output_padding if transposed else [0] * len(stride)
        return torch.convolution(
            image, weight, None, stride, padding, dilation, transposed, extra, 1
        )
    rest = [each[1:] for each in (stride, padding, dilation, output_padding)]
    taps = weight.shape[1]
    # The same layer on one-hot rows says which planes each tap joins.
    planes = torch.eye(image.shape[2], dtype=image.dtype)[:, None]
    one_hot = torch.eye(taps, dtype=image.dtype)[..., None]
    joins = dense_layer(
        planes, one_hot, kind, *([each[0]] for each in (stride, padding, dilation, output_padding))
    )
    flat = image.transpose(1, 2).flatten(0, 1)
    return sum(
        torch.einsum(
            "bic...,io->bco...",
            dense_layer(flat, weight[:, tap], kind, *rest).unflatten(0, (len(image), -1)),
            joins[:, tap],
        )
        for tap in range(taps)
    )


@settings(max_examples=60)
@given(
    seeds,
    st.integers(1, 4),
    st.sampled_from(["submanifold", "regular", "transposed"]),
    st.sampled_from([0, 1, 40, 300]),
    channel_counts,
    channel_counts,
)
def test_equals_dense_convolution(device, seed, axes, kind, count, inputs, outputs):
    random = np.random.default_rng(seed)
    torch.manual_seed(seed)
    if axes > 2 and inputs == outputs == 130:
        outputs = 5
    kernel, stride, dilation = random.integers(1, 4 if axes < 4 else 3, (3, axes))
    padding, extra = random.integers(0, 2, axes), random.integers(0, stride)
    shape = (dilation * (kernel - 1) + random.integers(3, 5, axes)).tolist()
    options = {"stride": stride, "padding": padding, "dilation": dilation, "output_padding": extra}
    # The second scene is empty.
    coords = torch.tensor(random.integers(0, [2, *shape], (count, 1 + axes)) * ([2] + [1] * axes))
    if kind == "submanifold":
        coords = coords.unique(dim=0)
        coords = coords[torch.randperm(len(coords))]
        options |= {"stride": stride * 0 + 1, "padding": kernel // 2 * dilation}
    sizes = ((len(coords), inputs), (outputs, *kernel, inputs), (outputs,))
    features, weight, bias = leaves = [
        torch.randn(size).double().requires_grad_() for size in sizes
    ]

    sites, found_shape, table = bevops.sparse_neighbors(
        coords.to(device), shape, kernel, kind=kind, **options
    )
    actual = bevops.sparse_conv(features.to(device), weight.to(device), table, bias.to(device))

    plain = [each.tolist() for each in options.values()]
    dense = dense_layer(to_dense(features, coords, shape), weight, kind, *plain)
    if kind == "submanifold":
        assert torch.equal(sites.cpu(), coords)
    else:
        occupied = to_dense(torch.ones(len(coords), 1), coords, shape)
        reached = dense_layer(occupied, torch.ones(1, *kernel, 1), kind, *plain)
        assert torch.equal(sites.cpu(), (reached[:, 0] > 0.5).nonzero())
        assert found_shape == dense.shape[2:]
    expected = dense.movedim(1, -1)[tuple(sites.cpu().T)] + bias
    grad = torch.randn_like(expected)
    assert_close(actual, expected)
    for a, e in zip(
        torch.autograd.grad(actual, leaves, grad.to(device)),
        torch.autograd.grad(expected, leaves, grad),
        strict=True,
    ):
        assert_close(a, e)


def test_inverse_equals_dense_transposed_convolution(device):
    coords, shape = torch.randint(0, 3, (30, 3)) * torch.tensor([1, 3, 2]), (7, 5)
    sites, small, table = bevops.sparse_neighbors(
        coords.to(device), shape, 3, kind="regular", stride=2, padding=1
    )
    features, weight = torch.randn(len(sites), 3), torch.randn(5, 3, 3, 3)
    actual = bevops.sparse_conv(features.to(device), weight.to(device), table, inverse_rows=30)
    image = to_dense(features, sites.cpu(), small)
    dense = dense_layer(image, weight, "transposed", [2, 2], [1, 1], [1, 1], [0, 0])
    assert_close(actual, dense.movedim(1, -1)[tuple(coords.T)])


def test_a_duplicate_reads_itself_at_the_centre_and_the_lowest_elsewhere(device):
    coords = torch.tensor([[0, 4], [0, 5], [0, 4]], device=device)
    table = bevops.sparse_neighbors(coords, [9], 3)[2]
    assert table.tolist() == [[-1, 0, 1], [0, 1, -1], [-1, 2, 1]]


def test_an_absent_row_adds_nothing_under_an_infinite_weight(device):
    weight = torch.tensor([torch.inf, 2.0], device=device).view(1, 2, 1)
    table = torch.tensor([[-1, 0], [0, 0]], device=device)
    result = bevops.sparse_conv(torch.ones(1, 1, device=device), weight, table)
    assert result.tolist() == [[2], [torch.inf]]


def test_long_sums_do_not_drift():
    count, tenth = 2_000_000, np.float32(0.1)
    grad, table = np.full((count, 1), tenth), np.zeros((count, 1), np.int64)
    one = np.ones((1, 1), np.float32)
    found = [
        *bevops.sparse_conv_backward(grad, one, one[None], table),
        bevops.sparse_pool_backward(grad, one, table),
    ]
    assert [each.item() for each in found] == pytest.approx([count * float(tenth)] * 4, rel=1e-5)


class Encoder(nn.Module):
    def __init__(self):
        super().__init__()
        sizes = ((8, 4), (8, 8), (16, 8), (16, 16))
        self.weights = nn.ParameterList(torch.randn(o, 3, 3, 3, i) / (3 * i) for o, i in sizes)

    def forward(self, features, coords):
        _, shape, table = bevops.sparse_neighbors(coords, (9, 12, 12), 3)
        features = bevops.sparse_conv(features, self.weights[0], table).relu()
        features = features + bevops.sparse_conv(features, self.weights[1], table)
        coords, shape, table = bevops.sparse_neighbors(
            coords, shape, 3, kind="regular", stride=2, padding=1
        )
        features = bevops.sparse_conv(features, self.weights[2], table).relu()
        table = bevops.sparse_neighbors(coords, shape, 3)[2]
        features = features + bevops.sparse_conv(features, self.weights[3], table)
        table = bevops.sparse_neighbors(coords, shape, 2, kind="regular", stride=2)[2]
        return bevops.sparse_pool(features, table)


def voxels(count, device):
    return torch.randn(count, 4, device=device), torch.randint(0, 9, (count, 4), device=device)


@pytest.mark.parametrize("record", [compiled, exported])
def test_a_whole_encoder_is_recorded_once_for_all_sweeps(record, device):
    model = Encoder().to(device)
    program = record(model, voxels(50, device))
    for count in (50, 333):
        inputs = voxels(count, device)
        assert_close(program(*inputs), model(*inputs).cpu())


@pytest.mark.parametrize("prepare", [lambda model: model, compiled], ids=["eager", "compiled"])
def test_an_encoder_trains_under_autocast(prepare, device):
    model, inputs, losses = Encoder().to(device), voxels(300, device), []
    optimizer, program = torch.optim.Adam(model.parameters(), 0.005), prepare(model)
    for _ in range(30):
        with torch.autocast(device.type, torch.bfloat16):
            result = program(*inputs)
        assert result.dtype == torch.bfloat16
        loss = (result.float() - 1).square().mean()
        optimizer.zero_grad()
        loss.backward()
        optimizer.step()
        losses.append(loss.item())
    assert losses[-1] < losses[0] / 2
