"""What the programs share. None of them imports bevops: `bevops run` switches them."""

import numpy as np
import torch
from torch.overrides import TorchFunctionMode


def _on_cpu(argument):
    is_cuda = isinstance(argument, str | torch.device) and str(argument).startswith("cuda")
    return "cpu" if is_cuda else argument


class _CudaMeansCpu(TorchFunctionMode):
    def __torch_function__(self, function, types, arguments=(), keywords=None):
        keywords = {name: _on_cpu(value) for name, value in (keywords or {}).items()}
        return function(*map(_on_cpu, arguments), **keywords)


def start():
    """Maps hard-coded devices to the CPU, which is all that the programs change."""
    torch.manual_seed(0)
    np.random.seed(0)
    # A copy, as a move is: some wrappers count on it to close a slice's gaps.
    torch.Tensor.cuda = lambda self, *device, **options: self.clone()
    torch.nn.Module.cuda = lambda self, *device: self
    torch.cuda.FloatTensor, torch.cuda.IntTensor = torch.FloatTensor, torch.IntTensor
    torch.cuda.current_device = lambda: -1  # what get_device() says of a CPU tensor
    _CudaMeansCpu().__enter__()


def require_finite(*tensors):
    assert all(each.numel() and each.isfinite().all() for each in tensors), "bad predictions"


def train_one_step(model, loss_of, must_learn):
    """The parameters whose names begin with each of `must_learn` have to get a gradient."""
    model.train()
    loss = loss_of()
    loss.backward()
    grads = {name: each.grad for name, each in model.named_parameters() if each.grad is not None}
    assert loss.isfinite(), "the loss is not finite"
    assert all(grad.isfinite().all() for grad in grads.values()), "a gradient is not finite"
    for part in must_learn:
        assert any(grad.any() for name, grad in grads.items() if name.startswith(part)), part
    torch.optim.AdamW(model.parameters(), 1e-4).step()
    assert all(each.isfinite().all() for each in model.parameters())
    print(f"trained: loss {loss.item():.4g}")
