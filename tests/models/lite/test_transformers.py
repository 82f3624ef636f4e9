import subprocess
import sys
from pathlib import Path

import pytest
import torch
import workloads
from bevops.compat.transformers import DeformableAttention, switch
from torch.testing import assert_close

SIZE = (128, 160)
MODELS = {
    "deformable_detr": lambda: workloads.deformable_detr(SIZE, encoder_layers=2, decoder_layers=2),
    "rt_detr": lambda: workloads.rt_detr(SIZE, decoder_layers=4, num_queries=50),
}


@pytest.mark.parametrize("name", MODELS)
@pytest.mark.parametrize(("dtype", "tolerance"), [(torch.float32, 1e-3), (torch.float64, 1e-9)])
def test_outputs_and_gradients_survive_the_switch(name, dtype, tolerance):
    before, after = MODELS[name](), MODELS[name]()
    before.model.to(dtype)
    switch(after.model.to(dtype))
    assert sum(isinstance(layer, DeformableAttention) for layer in after.model.modules()) == 4
    assert after.model.state_dict().keys() == before.model.state_dict().keys()
    # Training comes first: it gives the batch norms statistics that keep inference in range.
    for step in ("train", "infer"):
        expected, actual = getattr(before, step)(), getattr(after, step)()
        scale = max(tensor.abs().max().item() for tensor in expected.values())
        assert_close(actual, expected, rtol=tolerance, atol=tolerance * scale / 100)


@pytest.mark.parametrize("name", MODELS)
def test_a_switched_model_trains_under_autocast(name):
    workload = MODELS[name]()
    switch(workload.model)
    with torch.autocast("cpu", torch.bfloat16):
        loss = workload.loss()
    loss.backward()
    offsets = [w.grad for key, w in workload.model.named_parameters() if "sampling_offsets" in key]
    assert offsets
    assert all(grad.isfinite().all() and grad.any() for grad in offsets)


def test_the_one_switch_reaches_models_as_they_are_built():
    program = (
        "import bevops.compat; bevops.compat.install(); import workloads\n"
        "for build in (workloads.deformable_detr, workloads.rt_detr):\n"
        f"    workload = build({SIZE}, decoder_layers=2)\n"
        "    assert all(each.isfinite().all() for each in workload.train().values())\n"
        "    kinds = {type(layer).__name__ for layer in workload.model.modules()}\n"
        "    assert 'DeformableAttention' in kinds\n"
        "    assert 'MultiScaleDeformableAttention' not in kinds\n"
    )
    subprocess.run([sys.executable, "-c", program], cwd=Path(workloads.__file__).parent, check=True)
