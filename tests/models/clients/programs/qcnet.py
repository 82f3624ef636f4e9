"""QCNet, with the settings of its README, on two small scenes."""

import argparse

import harness
import torch
from predictors import QCNet
from torch_geometric.data import Batch, HeteroData
from transforms import TargetBuilder

PAST, FUTURE = 50, 60


def scene(agents, lanes, points=10):
    data, steps = HeteroData(), PAST + FUTURE
    velocity = 3 * torch.randn(agents, 1, 3).expand(-1, steps, -1)
    is_past = (torch.arange(steps) < PAST).expand(agents, -1)
    data["agent"].update(
        {
            "num_nodes": agents,
            "av_index": 0,
            "position": 30 * torch.randn(agents, 1, 3) + velocity.cumsum(1) / 10,
            "velocity": velocity,
            "heading": torch.atan2(velocity[..., 1], velocity[..., 0]),
            "valid_mask": torch.ones(agents, steps, dtype=torch.bool),
            "predict_mask": ~is_past,
            "type": torch.randint(10, (agents,)),
        }
    )
    for kind, count in (("map_polygon", lanes), ("map_point", lanes * points)):
        data[kind].num_nodes = count
        data[kind].position = 30 * torch.randn(count, 3)
        data[kind].orientation, data[kind].magnitude = torch.rand(2, count)
        data[kind].type, data[kind].side, data[kind].is_intersection = torch.randint(3, (3, count))
    point, lane = torch.arange(lanes * points), torch.arange(lanes)
    data["map_point", "to", "map_polygon"].edge_index = torch.stack([point, point // points])
    data["map_polygon", "to", "map_polygon"].edge_index = torch.stack([lane, lane.roll(1)])
    data["map_polygon", "to", "map_polygon"].type = torch.ones_like(lane)
    return TargetBuilder(PAST, FUTURE)(data)


harness.start()
parser = argparse.ArgumentParser()
QCNet.add_model_specific_args(parser)
settings = (
    f"--dataset argoverse_v2 --num_historical_steps {PAST} --num_future_steps {FUTURE} "
    "--num_recurrent_steps 3 --pl2pl_radius 150 --time_span 10 --pl2a_radius 50 --a2a_radius 50 "
    "--num_t2m_steps 30 --pl2m_radius 150 --a2m_radius 150"
)
model = QCNet(**vars(parser.parse_args(settings.split())))
batch = Batch.from_data_list([scene(5, 8), scene(3, 12)])
with torch.no_grad():
    prediction = model.eval()(batch)
assert prediction["loc_refine_pos"].shape == (8, 6, FUTURE, 2)
harness.require_finite(*prediction.values())
searches = [f"encoder.agent_encoder.r_{edges}_emb" for edges in ("a2a", "pl2a")]
harness.train_one_step(model, lambda: model.training_step(batch, 0), searches)
