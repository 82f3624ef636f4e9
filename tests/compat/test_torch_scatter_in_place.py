import pytest
import torch
from bevops.compat import torch_scatter

INDEX = torch.tensor([0, 0, 2])


@pytest.mark.parametrize(
    "maximum",
    [
        lambda src: torch_scatter.scatter_max(src, INDEX)[0],
        lambda src: torch_scatter.scatter(src, INDEX, reduce="max"),
        lambda src: torch_scatter.segment_coo(src, INDEX, reduce="max"),
        lambda src: torch_scatter.segment_csr(src, torch.tensor([0, 2, 2, 3]), reduce="max"),
    ],
)
def test_src_may_change_before_the_backward_pass(maximum):
    given = torch.tensor([-3.0, -1, 2], requires_grad=True)
    src = given * 1
    result = maximum(src)
    src.relu_()
    result.backward(torch.tensor([5.0, 6, 7]))
    assert given.grad.tolist() == [0, 5, 7]
