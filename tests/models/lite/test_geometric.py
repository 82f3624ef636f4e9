"""Runs twice: on the newest PyTorch Geometric, and on the last that calls torch_cluster."""

import pytest
import torch
from scipy.spatial import KDTree
from torch.testing import assert_close
from torch_geometric import nn, transforms
from torch_geometric.data import Batch, Data
from workloads import PointNet


@pytest.fixture
def clouds(sweep):
    picked = sweep[torch.randperm(len(sweep))[:5000], :3].double().unique(dim=0)
    return [Data(pos=picked[0::2]), Data(pos=picked[1::2])]


def test_radius_graph_transform(clouds):
    batch = Batch.from_data_list(clouds)
    edges = transforms.RadiusGraph(0.5, max_num_neighbors=10_000)(batch).edge_index
    # Scenes lie far apart along a fourth axis.
    pairs = KDTree(torch.cat([batch.pos, 1e3 * batch.batch[:, None]], 1)).query_pairs(0.5)
    assert pairs
    assert sorted(map(tuple, edges.T.tolist())) == sorted([*pairs, *((j, i) for i, j in pairs)])


def test_knn_graph_transform(clouds):
    positions = clouds[0].pos
    neighbour, centre = transforms.KNNGraph(6)(clouds[0]).edge_index
    expected = torch.from_numpy(KDTree(positions).query(positions, 7)[0][:, 1:])
    assert_close((positions[neighbour] - positions[centre]).norm(dim=1), expected.flatten())


def test_no_node_exceeds_the_cap():
    centre = nn.radius_graph(torch.zeros(20, 3), 1.0, max_num_neighbors=4)[1]
    assert centre.bincount().tolist() == [4] * 20


def test_queries_may_lack_the_last_scene():
    x, y = torch.tensor([[0.0], [1], [0]]), torch.tensor([[0.25]])
    scenes = torch.tensor([0, 0, 1]), torch.tensor([0])
    assert nn.knn(x, y, 3, *scenes).tolist() == [[0, 0], [0, 1]]
    assert nn.radius(x, y, 0.5, *scenes).tolist() == [[0], [0]]


def test_layers_that_search_train(clouds, sweep):
    batch = Batch.from_data_list(clouds)
    layer = nn.DynamicEdgeConv(torch.nn.Linear(6, 8), k=5).double()
    picks = nn.fps(batch.pos, batch.batch, 0.1)
    features = layer(batch.pos[picks], batch.batch[picks])
    nn.knn_interpolate(
        features, batch.pos[picks], batch.pos, batch.batch[picks], batch.batch
    ).sum().backward()
    assert layer.nn.weight.grad.any()
    assert all(gradient.isfinite().all() for gradient in PointNet(sweep).train().values())
