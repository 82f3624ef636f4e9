import math

import bevops
import ml_dtypes
import numpy as np
import pytest
import torch
from hypothesis import given
from hypothesis import strategies as st
from torch.nn.functional import scaled_dot_product_attention

from tests.support import oracles
from tests.support.arrays import channel_counts, layouts, seeds

HALVES = [torch.float16, torch.bfloat16]
SOURCES = [*HALVES, torch.float32]


def assert_same_bits(actual, expected):
    """Any NaN stands for any other: PyTorch's own differ between its code paths."""
    for a, e in zip(actual, expected, strict=True):
        assert (a.shape, a.dtype, a.is_contiguous()) == (e.shape, e.dtype, True)
        a = a.cpu()
        assert ((a.view(torch.int16) == e.view(torch.int16)) | (a.isnan() & e.isnan())).all()


arrays = st.tuples(st.integers(0, 70), st.integers(1, 11), channel_counts, st.sampled_from(SOURCES))


@given(
    seeds,
    st.integers(1, 3),
    st.tuples(arrays, arrays, arrays),
    st.sampled_from([1, 7, 16, 256]),
    st.sampled_from(HALVES),
    layouts,
)
def test_matches_pytorch_with_a_shape_and_type_for_each(
    backend, seed, batch, specs, align_len, dtype, layout
):
    torch.manual_seed(seed)
    inputs = [torch.randn(batch, *shape).to(source) for *shape, source in specs]
    actual = bevops.la_preprocess(*(layout(t.to(backend)) for t in inputs), align_len, dtype=dtype)
    assert_same_bits(actual, oracles.la_preprocess(*inputs, align_len, dtype))


@pytest.mark.parametrize("dtype", HALVES)
@pytest.mark.parametrize("width", [1, 4, 64])
def test_every_half_value_and_every_rounding_boundary(backend, dtype, width):
    patterns = torch.arange(-(2**15), 2**15).short()
    halves = [patterns.view(half) for half in HALVES]
    values = patterns.view(dtype).float()
    midpoints = torch.cat([values[:-1] / 2 + values[1:] / 2, torch.tensor([65520.0])])
    floats = torch.cat(
        [midpoints, *(midpoints.nextafter(torch.tensor(to)) for to in (-math.inf, math.inf))]
    )
    inputs = [t.view(1, -1, 2, width) for t in (*halves, floats)]
    actual = bevops.la_preprocess(*(t.to(backend) for t in inputs), 1, dtype=dtype)
    assert_same_bits(actual, oracles.la_preprocess(*inputs, 1, dtype))


def test_rows_longer_than_a_tile(device):
    inputs = [torch.randn(1, 3, 2, 300_001)] * 3
    actual = bevops.la_preprocess(*(t.to(device) for t in inputs), 2)
    assert_same_bits(actual, oracles.la_preprocess(*inputs, 2))


def test_packed_slices_fill_out_with_no_copy(device):
    inputs = torch.randn(2, 33, 3, 4, 24, device=device).unbind(2)
    out = tuple(
        torch.full((2, 4, 48, 24), math.nan, dtype=torch.float16, device=device) for _ in range(3)
    )
    version = out[0]._version
    results = bevops.la_preprocess(*inputs, 16, out=out)
    assert all(result is given for result, given in zip(results, out, strict=True))
    assert out[0]._version > version
    assert_same_bits(out, oracles.la_preprocess(*(t.cpu() for t in inputs), 16))
    assert bevops.plan("la_preprocess", *inputs).workspace_bytes == 0


def test_out_compiles(device):
    def fill(query, out):
        return bevops.la_preprocess(query, query, query, 8, out=out)[2] + 1

    query = torch.randn(1, 5, 2, 4, device=device)
    out = [query.new_empty(1, 2, 8, 4, dtype=torch.float16) for _ in range(3)]
    result = torch.compile(fill, fullgraph=True, backend="aot_eager")(query, out)
    assert_same_bits(out, oracles.la_preprocess(*[query.cpu()] * 3, 8))
    assert torch.equal(result, out[2] + 1)


def test_numpy_out_and_bfloat16():
    array = np.linspace(-3, 3, 24, dtype=np.float32).reshape(1, 3, 2, 4)
    expected = array.transpose(0, 2, 1, 3).astype(ml_dtypes.bfloat16)
    out = [np.empty_like(expected, order="C") for _ in range(3)]
    bevops.la_preprocess(array, array, array, 1, dtype="bfloat16", out=out)
    made = bevops.la_preprocess(
        *[array.astype(ml_dtypes.bfloat16)] * 3, 1, dtype=ml_dtypes.bfloat16
    )
    for result in (*out, *made):
        np.testing.assert_array_equal(result, expected, strict=True)


def test_gradients_are_sliced_transposed_and_cast_back(device):
    inputs = [
        torch.randn(2, 5 + i, 3, 4, device=device).to(t).requires_grad_()
        for i, t in enumerate(SOURCES)
    ]
    outputs = bevops.la_preprocess(*inputs, 8)
    grads = [torch.randn_like(t) for t in outputs]
    expected = torch.autograd.grad(oracles.la_preprocess(*inputs, 8), inputs, grads)
    torch.testing.assert_close(
        torch.autograd.grad(outputs, inputs, grads), expected, rtol=0, atol=0
    )


def test_padded_attention_equals_unpadded_only_with_the_mask(device):
    inputs = [torch.randn(2, length, 4, 16, device=device).half() for length in (10, 23, 23)]
    expected = scaled_dot_product_attention(*(t.transpose(1, 2).float() for t in inputs))
    query, key, value = (t.float() for t in bevops.la_preprocess(*inputs, 32))
    mask = (torch.arange(32, device=device) < 23)[None]
    torch.testing.assert_close(
        scaled_dot_product_attention(query, key, value, mask)[:, :, :10],
        expected,
        rtol=0,
        atol=1e-4,
    )
    assert not torch.allclose(
        scaled_dot_product_attention(query, key, value)[:, :, :10], expected, atol=1e-2
    )


def test_offsets_pass_32_bits():
    # Untouched zero pages cost no memory.
    stride = 2**31 + 8
    memory = np.zeros(2 * stride + 4, np.float16)
    spread = np.lib.stride_tricks.as_strided(memory, (1, 3, 1, 4), (0, 2 * stride, 0, 2))
    spread[0, :, 0] = values = np.arange(12).reshape(3, 4)
    np.testing.assert_array_equal(bevops.la_preprocess(spread, spread, spread, 1)[2][0, 0], values)
