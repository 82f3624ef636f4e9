"""mmcv's sparse layers against dense ones."""

import pytest
import torch
from bevops.compat import mmcv as ops
from bevops.compat import spconv
from torch import nn
from torch.nn import functional
from torch.testing import assert_close

from tests.compat.test_spconv import assert_as_dense, made, scene


@pytest.fixture
def input(device):
    return scene(device, kind=ops.SparseConvTensor)


def dense_weight(weight):
    return weight.permute(4, 3, 0, 1, 2)


@pytest.mark.parametrize(
    ("kind", "options", "dense_options"),
    [
        (ops.SubMConv3d, {"stride": 2}, {"padding": (1, 0, 1)}),
        (ops.SparseConv3d, {"stride": 2, "padding": 1}, {"stride": 2, "padding": 1}),
        (ops.SparseConv3d, {"dilation": 2}, {"dilation": 2}),
    ],
)
def test_convolutions_equal_dense_ones(device, input, kind, options, dense_options):
    layer = made(kind, device, 3, 5, (3, 1, 3), **options)
    assert layer.weight.shape == (3, 1, 3, 3, 5)
    weight = dense_weight(layer.weight)
    dense = functional.conv3d(input.dense(), weight, layer.bias, **dense_options)
    assert_as_dense(layer(input), dense, input.features, *layer.parameters())


def test_an_even_submanifold_kernel_reaches_back(device, input):
    layer = made(ops.SubMConv3d, device, 3, 5, 2)
    padded = functional.pad(input.dense(), (1, 0) * 3)
    dense = functional.conv3d(padded, dense_weight(layer.weight), layer.bias)
    assert_as_dense(layer(input), dense, input.features, layer.weight)


def test_transposed_and_inverse_layers(device, input):
    middle = made(ops.SparseConv3d, device, 3, 4, 3, 2, indice_key="a")(input)
    for layer, extra in (
        (made(ops.SparseConvTranspose3d, device, 4, 5, 3, 2), 0),
        (made(ops.SparseInverseConv3d, device, 4, 5, 3, "a"), (0, 1, 1)),
    ):
        weight = dense_weight(layer.weight).transpose(0, 1)
        dense = functional.conv_transpose3d(middle.dense(), weight, layer.bias, 2, 0, extra)
        assert_as_dense(layer(middle), dense, input.features, *layer.parameters())
    assert layer(middle).indices is input.indices


@pytest.mark.parametrize("kernel", [(3, 1, 3), (3, 3, 3)])
def test_a_shared_key_keeps_the_first_layers_geometry(device, input, kernel):
    """As in Cylinder3D. The first layer's input has the table too."""
    made(ops.SubMConv3d, device, 3, 3, (1, 3, 3), indice_key="a")(input)
    layer = made(ops.SubMConv3d, device, 3, 5, kernel, indice_key="a")
    weight = dense_weight(layer.weight.view(-1, 3, 5)[:9].view(1, 3, 3, 3, 5))
    dense = functional.conv3d(input.dense(), weight, layer.bias, padding=(0, 1, 1))
    assert_as_dense(layer(input), dense, input.features, layer.weight)


def test_a_key_that_cannot_serve_is_refused(device, input):
    made(ops.SubMConv3d, device, 3, 3, 3, indice_key="a")(input)
    with pytest.raises(ValueError, match=r"^SubMConv3d: kernel_size must have the 27 taps"):
        made(ops.SubMConv3d, device, 3, 3, (1, 3, 3), indice_key="a")(input)
    with pytest.raises(ValueError, match=r"^SparseInverseConv3d: indice_key"):
        made(ops.SparseInverseConv3d, device, 3, 3, 3, "b")(input)
    with pytest.raises(ValueError, match="rows of its indice_key"):
        made(ops.SubMConv3d, device, 3, 3, 3, indice_key="a")(ops.SparseMaxPool3d(2, 2)(input))


def test_a_size_1_kernel_ignores_stride_and_padding(device, input):
    layer = made(ops.SparseConv3d, device, 3, 5, 1, 2, 1)
    dense = functional.conv3d(input.dense(), dense_weight(layer.weight), layer.bias)
    assert_as_dense(layer(input), dense, input.features, layer.weight)


def test_the_pool_starts_from_0_with_a_stride_of_1(device, input):
    dense = functional.max_pool3d(input.dense(), 2, 1).relu()
    assert_as_dense(ops.SparseMaxPool3d(2)(input), dense, input.features)


def test_ordinary_modules_replace_the_features_in_place(input):
    expected = input.features.relu()
    assert ops.SparseSequential(nn.ReLU())(input) is input
    assert_close(input.features, expected)


def test_autocast_does_not_narrow_the_features(device, input):
    input.features = input.features.float()
    with torch.autocast(device.type, torch.bfloat16):
        assert ops.SubMConv3d(3, 3, 3).to(device)(input).features.dtype == torch.float32


def test_mmdetection3d_can_tell_the_libraries_apart(input):
    assert "replace_feature" not in input.__dir__()
    assert not issubclass(ops.SubMConv3d, spconv.SparseModule)


def test_scatter_nd(device):
    indices = torch.tensor([[[1], [0]]], device=device)
    updates = torch.tensor([[[1.0, 2], [3, 4]]], device=device)
    assert ops.scatter_nd(indices, updates, [3, 2]).tolist() == [[3, 4], [1, 2], [0, 0]]
