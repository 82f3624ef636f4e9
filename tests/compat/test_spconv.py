"""spconv's layers against dense ones. `make test-models` compares them with the real library."""

import copy
import pickle

import numpy as np
import pytest
import torch
from bevops.compat import spconv
from torch import nn
from torch.nn import functional
from torch.testing import assert_close

SHAPE = 7, 6, 8


def scene(device, shape=SHAPE, channels=3, kind=spconv.SparseConvTensor):
    """Three scenes in shuffled rows, of which the middle one is empty."""
    occupied = torch.rand(3, *shape) < 0.3
    occupied[1] = False
    sites = occupied.nonzero().int()
    sites = sites[torch.randperm(len(sites))].to(device)
    features = torch.randn(len(sites), channels, dtype=torch.float64).to(device)
    return kind(features.requires_grad_(), sites, np.array(shape), 3)


def made(kind, device, *arguments, **keywords):
    return kind(*arguments, **keywords).to(device, torch.float64)


def at(dense, indices):
    return dense.movedim(1, -1)[indices.long().unbind(1)]


def occupancy(tensor):
    return tensor.replace_feature(torch.ones_like(tensor.features[:, :1])).dense()


def assert_as_dense(output, dense, *leaves):
    expected = at(dense, output.indices)
    assert output.spatial_shape == list(dense.shape[2:])
    assert_close(output.features, expected)
    grad = torch.randn_like(expected)
    sides = output.features, expected
    assert_close(*(torch.autograd.grad(each, leaves, grad, retain_graph=True) for each in sides))


def assert_sites(output, reach):
    assert output.indices.dtype == torch.int32
    assert output.indices.tolist() == reach[:, 0].nonzero().tolist()


@pytest.mark.parametrize("axes", [1, 2, 3])
@pytest.mark.parametrize("seed", range(4))
@pytest.mark.parametrize("family", ["SubMConv", "SparseConv", "SparseConvTranspose"])
def test_convolutions_equal_dense_ones(device, family, axes, seed):
    rng = np.random.default_rng([axes, seed])
    kernel, stride, padding, dilation = (
        rng.integers(low, high, axes) for low, high in ((2, 4), (1, 4), (0, 2), (1, 3))
    )
    before, after = (int(each) for each in rng.choice([1, 3, 5, 130], 2, replace=False))
    if family == "SubMConv":
        kernel = 2 * kernel - 3 + 2 * (np.arange(axes) == 0)
    input = scene(device, SHAPE[:axes], before)
    kind = getattr(spconv, f"{family}{axes}d")
    layer = made(kind, device, before, after, kernel, stride, padding, dilation)
    output = layer(input)

    def dense(values, weight, bias=None):
        options = {"stride": layer.stride, "padding": layer.padding, "dilation": layer.dilation}
        if family == "SparseConvTranspose":
            convolve = getattr(functional, f"conv_transpose{axes}d")
            sizes = (np.array(SHAPE[:axes]) - 1) * stride - 2 * padding + kernel
            full = convolve(values, weight.movedim(-1, 0), bias, **options)
            return full[(..., *map(slice, sizes))]
        if family == "SubMConv":
            options |= {"stride": 1, "padding": (kernel // 2 * dilation).tolist()}
        return getattr(functional, f"conv{axes}d")(values, weight.movedim(-1, 1), bias, **options)

    if family == "SubMConv":
        assert output.indices is input.indices
    else:
        assert_sites(output, dense(occupancy(input), layer.weight.new_ones(1, *kernel, 1)))
    expected = dense(input.dense(), layer.weight, layer.bias)
    assert_as_dense(output, expected, input.features, *layer.parameters())


def test_four_axes_are_a_sum_of_three(device):
    input = scene(device, (3, 4, 4, 5))
    layer = made(spconv.SparseConv4d, device, 3, 2, (3, 2, 2, 3), bias=False)
    slabs = zip(input.dense().unbind(2), layer.weight.unbind(1), strict=True)
    dense = sum(functional.conv3d(slab, weight.movedim(-1, 1)) for slab, weight in slabs)
    assert_as_dense(layer(input), dense[:, :, None], input.features, layer.weight)


@pytest.mark.parametrize("pools", [False, True])
def test_an_inverse_layer_restores_the_sites(device, pools):
    input = scene(device)
    down = spconv.SparseMaxPool3d(3, 2, indice_key="a")
    if not pools:
        down = made(spconv.SparseConv3d, device, 3, 3, 3, 2, indice_key="a")
    up = made(spconv.SparseInverseConv3d, device, 3, 5, 3, "a")
    middle = down(input)
    output = up(middle)
    assert output.indices is input.indices
    weight = up.weight.movedim(-1, 0)
    dense = functional.conv_transpose3d(middle.dense(), weight, up.bias, 2, 0, (0, 1, 1))
    assert_as_dense(output, dense, input.features, *up.parameters())


def test_only_an_unstrided_size_1_kernel_reads_its_memory_as_in_by_out(device):
    input = scene(device)
    for kind in (spconv.SubMConv3d, spconv.SparseConv3d):
        layer = made(kind, device, 3, 5, 1, indice_key="unused")
        output = layer(input)
        assert_close(output.features, input.features @ layer.weight.view(3, 5) + layer.bias)
        assert not output.indice_dict
    layer = made(spconv.SparseConv3d, device, 3, 5, 1, 2)
    dense = functional.conv3d(input.dense(), layer.weight.movedim(-1, 1), layer.bias, 2)
    assert_as_dense(layer(input), dense, layer.weight)


def test_pools(device):
    input = scene(device)
    values, counts = input.dense(), functional.avg_pool3d(occupancy(input), 2)
    output = spconv.SparseMaxPool3d(2)(input)
    assert_sites(output, counts)
    assert_as_dense(output, functional.max_pool3d(values, 2).relu(), input.features)
    means = functional.avg_pool3d(values, 2) / counts.clamp(min=1e-9)
    assert_as_dense(spconv.SparseAvgPool3d(2)(input), means, input.features)
    peaks = spconv.SparseMaxPool3d(3, 1, 1, subm=True, algo=spconv.ConvAlgo.Native)(input)
    assert peaks.indices is input.indices
    assert_as_dense(peaks, functional.max_pool3d(values, 3, 1, 1).relu(), input.features)

    last = input.features[input.indices[:, 0] == 2]
    assert_close(spconv.SparseGlobalMaxPool()(input)[1:], torch.stack([0 * last[0], last.amax(0)]))
    assert_close(spconv.SparseGlobalAvgPool()(input)[2], last.mean(0))


def test_a_key_shares_one_table_and_leaves_the_input_alone(device):
    input = scene(device)
    layer = made(spconv.SubMConv3d, device, 3, 3, 3, indice_key="a")
    first = layer(input)
    assert layer(first).indice_dict["a"] is first.indice_dict["a"]
    assert not input.indice_dict


def test_indices_may_change_in_place(device):
    input, layer = scene(device), made(spconv.SubMConv3d, device, 3, 3, 3, bias=False)
    layer(input)
    input.indices[:, 1:] *= 2
    input.spatial_shape = [2 * size for size in SHAPE]
    assert_close(layer(input).features, input.features @ layer.weight[:, 1, 1, 1].T)


@pytest.mark.parametrize(
    ("layer", "message"),
    [
        (spconv.SubMConv3d(3, 3, 5, indice_key="a"), r"kernel_size must be \[3, 3, 3\]"),
        (spconv.SubMConv3d(3, 3, 3, dilation=2, indice_key="a"), "dilation must be"),
        (spconv.SparseConv3d(3, 3, 3, indice_key="a"), "indice_key must be new"),
        (spconv.SparseInverseConv3d(3, 3, 3, "a"), "indice_key must be that of"),
        (spconv.SparseInverseConv3d(3, 3, 3, "b"), "indice_key must be that of"),
        (spconv.SubMConv2d(3, 3, 3), "input must have 2 axes"),
        (spconv.SubMConv3d(4, 3, 1), "input must have 4 channels"),
        (spconv.SubMConv3d(4, 3, 3), ""),
    ],
)
def test_errors_name_the_layer(device, layer, message):
    input = made(spconv.SubMConv3d, device, 3, 3, 3, indice_key="a")(scene(device))
    with pytest.raises(ValueError, match=f"^{type(layer).__name__}: {message}"):
        layer.to(device, torch.float64)(input)


def test_bad_tensors_and_settings_are_refused(device):
    input, layer = scene(device), made(spconv.SubMConv3d, device, 3, 3, 3, indice_key="a")
    with pytest.raises(ValueError, match=r"^SubMConv3d: indices .*spatial_shape"):
        layer(spconv.SparseConvTensor(input.features, input.indices, [2, 2, 2], 3))
    with pytest.raises(ValueError, match="rows of its indices"):
        layer(input.replace_feature(input.features[1:]))
    fewer = layer(input)
    fewer.features, fewer.indices = fewer.features[1:], fewer.indices[1:]
    with pytest.raises(ValueError, match="rows of its indice_key"):
        layer(fewer)
    with pytest.raises(TypeError, match="must be a SparseConvTensor, got Tensor"):
        layer(input.features)
    with pytest.raises(ValueError, match=r"\[N,3\]"):
        spconv.SparseConvTensor(input.features, input.indices, [9, 9], 3)
    for bad in ({"groups": 3}, {"stride": 0}, {"padding": (1, 1)}, {"dilation": 1.5}):
        with pytest.raises((TypeError, ValueError), match=f"^SparseConv3d: {next(iter(bad))}"):
            spconv.SparseConv3d(3, 3, 3, **bad)


def unet():
    return spconv.SparseSequential(
        spconv.SubMConv3d(3, 8, 3, indice_key="a"),
        nn.BatchNorm1d(8),
        spconv.SparseReLU(),
        spconv.SparseConv3d(8, 8, 3, 2, 1, indice_key="down"),
        nn.Linear(8, 6),
        spconv.SparseInverseConv3d(6, 4, 3, "down"),
        spconv.SubMConv3d(4, 4, 3, indice_key="a"),
        head=spconv.SubMConv3d(4, 2, 1),
    )


def test_empty_input_passes_through_a_network(device):
    model, input = made(unet, device), scene(device)
    output = model(input.select_by_index(input.indices[:, 0] == 1))
    assert output.features.shape == (0, 2)
    output.dense().sum().backward()
    assert not model[0].weight.grad.any()


def test_a_regular_layer_sums_duplicates(device):
    input, layer = scene(device), made(spconv.SparseConv3d, device, 3, 2, 3, 2)
    twice = input.select_by_index(torch.arange(len(input.indices)).repeat(2))
    assert_close(layer(twice).features, layer(input + input).features)


@pytest.mark.parametrize("dtype", [torch.float16, torch.bfloat16])
def test_a_network_trains_under_autocast(device, dtype):
    model, input = unet().to(device), scene(device)
    input = input.replace_feature(input.features.float())
    with torch.autocast(device.type, dtype):
        output = model(input).features
    assert output.dtype == dtype
    assert_close(output.float(), model(input).features, rtol=0, atol=0.03)
    output.float().square().sum().backward()
    assert model[0].weight.grad.dtype == torch.float32
    assert model[0].weight.grad.any()


class OnTensors(nn.Module):
    def __init__(self):
        super().__init__()
        self.network = unet()

    def forward(self, features, indices):
        return self.network(spconv.SparseConvTensor(features, indices, SHAPE, 3)).dense()


@pytest.mark.parametrize("exports", [False, True], ids=["compile", "export"])
def test_a_network_is_captured_whole(device, exports):
    model = made(OnTensors, device).eval()
    example, other = ((each.features, each.indices) for each in (scene(device), scene(device)))
    if exports:
        rows = {0: torch.export.Dim("rows", min=2, max=10_000)}
        captured = torch.export.export(model, example, dynamic_shapes=(rows, rows)).module()
    else:
        captured = torch.compile(model, fullgraph=True, backend="eager")
    assert_close(captured(*other), model(*other))


def test_a_network_is_a_list_that_can_be_saved():
    model = unet()
    assert len(model) == 8
    assert model[-1] is model.head
    assert model[0].weight.shape == (8, 3, 3, 3, 3)
    assert 0.1 < model[0].weight.abs().max() <= 1 / 9
    assert repr(pickle.loads(pickle.dumps(model))) == repr(copy.deepcopy(model))
    with pytest.raises(ValueError, match="'head' again"):
        model.add(nn.ReLU(), "head")


def test_the_most_voxels_are_recorded_and_may_be_absent_from_a_checkpoint(device):
    layer = made(spconv.SparseConv3d, device, 3, 3, 3, record_voxel_count=True)
    layer.load_state_dict(spconv.SparseConv3d(3, 3, 3).state_dict())
    rows = len(layer(scene(device)).features)
    assert layer.state_dict()["max_num_voxels_during_training"].tolist() == [rows]


def test_dense_forms_and_sums(device):
    a, b = scene(device), scene(device)
    assert a.dense().is_contiguous()
    assert_close(a.dense(False), a.dense().movedim(1, -1))
    assert_close(spconv.SparseConvTensor.from_dense(a.dense(False)).dense(), a.dense())
    assert_close(spconv.AddTableMisaligned()([a, b]).dense(), a.dense() + b.dense())
    part = a.select_by_index(a.indices[:, 0] == 0)
    assert spconv.functional.sparse_add(part, a).indices is a.indices
    branches = spconv.ConcatTable().add(spconv.Identity()).add(spconv.SparseReLU())(a)
    assert_close(spconv.AddTable()(branches).features, a.features + a.features.relu())
    assert_close(spconv.JoinTable()(branches).features[:, 3:], a.features.relu())
    with pytest.raises(ValueError, match=r"^AddTable: "):
        spconv.AddTable()([a, part])


def test_voxels_with_ids_and_means(device):
    along = torch.tensor([2.5, 0.1, 9, 0.3, 0.5, 1.5], device=device)
    points = functional.pad(along[:, None], (0, 2))
    generator = spconv.PointToVoxel([1, 1, 1], [0, 0, 0, 4, 2, 1], 3, 2, 2, device)
    voxels, coords, counts, ids = generator.generate_voxel_with_id(points, empty_mean=True)
    assert generator.grid_size == [1, 2, 4]
    assert_close(voxels[..., 0], along[torch.tensor([[0, 0], [1, 3]])])
    assert (coords.tolist(), counts.tolist()) == ([[0, 0, 2], [0, 0, 0]], [1, 2])
    assert coords.dtype == counts.dtype == torch.int32
    assert ids.tolist() == [0, 1, -1, 1, 1, -1]
    assert spconv.gather_features_by_pc_voxel_id(counts, ids, 7).tolist() == [1, 2, 7, 2, 2, 7]
    assert generator.generate_voxel_with_id(points[2:3])[3].tolist() == [-1]
    assert generator.generate_voxel_with_id(points[:0])[3].tolist() == []
