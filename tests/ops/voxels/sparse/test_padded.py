import bevops
import numpy as np
import pytest
import torch
from hypothesis import given
from hypothesis import strategies as st

from tests.support import oracles
from tests.support.arrays import assert_same, layouts, seeds

KINDS = ["submanifold", "regular", "transposed"]


@given(
    seeds,
    st.integers(1, 4),
    st.sampled_from(KINDS),
    st.sampled_from([0, 1, 12, 60]),
    st.sampled_from([0.0, 0.3, 0.3, 1.0]),
    st.sampled_from([1, 7, 50, 3000]),
    st.sampled_from([torch.int32, torch.int64]),
    layouts,
)
def test_matches_a_dictionary(
    device, seed, axes, kind, count, spare_share, max_rows, dtype, layout
):
    random = np.random.default_rng(seed)
    torch.manual_seed(seed)
    kernel, stride, dilation = random.integers(1, 4 if axes < 3 else 3, (3, axes))
    shape = (dilation * (kernel - 1) + random.integers(3, 6, axes)).tolist()
    options = {
        "kind": kind,
        "stride": stride,
        "padding": random.integers(0, 2, axes),
        "dilation": dilation,
        "output_padding": random.integers(0, stride),
    }
    # The second scene is empty.
    coords = torch.tensor(random.integers(0, [2, *shape], (count, 1 + axes)) * ([2] + [1] * axes))
    if kind != "submanifold":
        coords = coords.unique(dim=0)
    coords = coords[torch.randperm(len(coords))].to(dtype)
    coords[torch.rand(len(coords)) < spare_share] = -1

    sites, found_shape, table, rows = bevops.sparse_neighbors_padded(
        layout(coords.to(device)), shape, kernel, max_rows, **options
    )
    expected = oracles.sparse_neighbors_padded(coords, shape, kernel, max_rows, **options)
    assert_same([sites, table, rows], expected)
    assert found_shape == bevops.sparse_neighbors(coords[:0], shape, kernel, **options)[1]


@pytest.mark.parametrize("kind", KINDS)
def test_only_its_scene_makes_a_row_spare(device, kind):
    """Its other columns may be a real row's, another spare row's, or outside the grid."""
    coords = torch.tensor([[-1, 3], [0, 3], [-1, 4], [-1, 4], [0, 2], [-1, 2**40]])
    sites, _, table, count = bevops.sparse_neighbors_padded(coords.to(device), [8], 3, 9, kind=kind)
    assert_same([sites, table, count], oracles.sparse_neighbors_padded(coords, [8], 3, 9, kind))
    assert set(table.unique().tolist()) == {-1, 1, 4}


def test_a_submanifold_layer_needs_no_max_rows(device):
    coords = torch.tensor([[0, 4], [-1, -1], [0, 5], [0, 4]], device=device)
    sites, _, table, count = bevops.sparse_neighbors_padded(coords, [9], 3)
    assert torch.equal(sites, coords)
    assert table.tolist() == [[-1, 0, 2], [-1, -1, -1], [0, 2, -1], [-1, 3, 2]]
    assert count == 3


def test_an_overflow_drops_the_last_scene_first(device):
    coords = torch.tensor([[1, 0], [0, 6], [1, 4], [0, 2]], device=device)
    sites, _, table, count = bevops.sparse_neighbors_padded(
        coords, [8], 2, 3, kind="regular", stride=2
    )
    assert sites.tolist() == [[0, 1], [0, 3], [1, 0]]
    assert table.tolist() == [[3, -1], [1, -1], [0, -1]]
    assert count == 3
