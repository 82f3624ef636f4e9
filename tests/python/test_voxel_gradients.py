import bevops
import torch


def test_a_point_below_the_maximum_adds_nothing_to_the_second_derivative(device):
    features = torch.tensor([[1.0], [2]], device=device, requires_grad=True)
    highest, _ = bevops.voxel_reduce(features, torch.zeros(2, 3, dtype=torch.int32, device=device))
    grad = torch.ones_like(highest, requires_grad=True)
    (first,) = torch.autograd.grad(highest, features, grad, create_graph=True)
    (second,) = torch.autograd.grad(first, grad, first.new_tensor([[torch.inf], [3]]))
    assert second.item() == 3
