from collections.abc import Callable, Iterator
from functools import partial
from typing import Any

import bevops
import numpy as np
import torch
from torch import Tensor

from bench.case import Case, Contest, Peer, Setting, eager_and_compiled, log_uniform, pick

OPERATOR = "la_preprocess"
COPY = "plain copy"


def _pytorch(align_len: int, dtype: torch.dtype, *tensors: Tensor) -> list[Tensor]:
    """One pass over each tensor, which is faster than pad, transpose and cast."""
    results = []
    for tensor in tensors:
        batch, length, heads, channels = tensor.shape
        result = tensor.new_empty(batch, heads, length + -length % align_len, channels, dtype=dtype)
        result[:, :, :length] = tensor.transpose(1, 2)
        result[:, :, length:] = 0
        results.append(result)
    return results


def copy_to_new_memory(tensor: Tensor) -> Tensor:
    """The limit: the same bytes, in order, into memory that has huge pages as NumPy's does."""
    tensor = torch.as_tensor(tensor)
    if tensor.is_cuda:
        return tensor.clone()
    memory = torch.from_numpy(np.empty(tensor.nbytes, np.uint8))
    return memory.view(tensor.dtype).copy_(tensor.flatten())


def _plain_copy(tensors: list[Tensor], answer: partial[Any]) -> Peer:
    return Peer(lambda: list(map(copy_to_new_memory, tensors)), lambda _: answer())


def contest(
    setting: Setting,
    shape: tuple[int, ...],
    source: torch.dtype = torch.bfloat16,
    dtype: torch.dtype = torch.float16,
    align_len: int = 256,
    packed: bool = False,
    with_limit: bool = False,
) -> Contest:
    draw = partial(torch.empty, dtype=source, device=setting.device)
    if packed:
        tensors = list(draw(*shape[:2], 3, *shape[2:]).uniform_(-4, 4).unbind(2))
    else:
        tensors = [draw(shape).uniform_(-4, 4) for _ in range(3)]
    query, key, value = tensors
    ours = partial(bevops.la_preprocess, query, key, value, align_len, dtype=dtype)
    peers = eager_and_compiled("PyTorch", partial(_pytorch, align_len, dtype), *tensors)
    if with_limit:
        peers[COPY] = partial(_plain_copy, tensors, ours)
    return Contest(ours, peers, tolerance=0)


def listed(setting: Setting) -> Iterator[Case]:
    for name, shape in (("", (1, 8200, 24, 128)), ("Wan: ", (1, 32760, 40, 128))):
        build = partial(contest, setting, shape, with_limit=True)
        targets = (1, {COPY: 0.9}) if setting.on_gpu else (2, {COPY: 0.85})
        yield Case(OPERATOR, f"{name}three {list(shape)} bfloat16", build, *targets)


def drawn(rng: np.random.Generator, setting: Setting) -> Case:
    batch, heads, channels = (
        pick(rng, 1, 1, 2, 8),
        pick(rng, 1, 3, 8, 32),
        pick(rng, 3, 20, 64, 128, 130),
    )
    shape = (batch, log_uniform(rng, 1, 3e7 / (batch * heads * channels)), heads, channels)
    source = pick(rng, torch.float32, torch.float16, torch.bfloat16)
    dtype, align_len, packed = (
        pick(rng, torch.float16, torch.bfloat16),
        pick(rng, 1, 16, 256),
        pick(rng, False, True),
    )
    name = f"{list(shape)} {source} to {dtype}, align_len {align_len}{', packed' * packed}"
    return Case(OPERATOR, name, partial(contest, setting, shape, source, dtype, align_len, packed))


def smallest() -> dict[str, tuple[Any, ...]]:
    return {"la_preprocess": (torch.ones(1, 1, 1, 1),) * 3}


def growing(setting: Setting) -> dict[str, Callable[[int], Contest]]:
    return {
        "la_preprocess, [1,4100,24,128]": lambda n: contest(setting, (1, 4100 * n, 24, 128)),
        "for comparison, a plain copy of 24 MB": lambda n: Contest(
            partial(copy_to_new_memory, torch.ones(6_000_000 * n)), {}
        ),
    }
