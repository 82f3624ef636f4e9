import torch
from torch.nn import functional


def la_preprocess(query, key, value, align_len=256, dtype=torch.float16):
    return tuple(
        functional.pad(t.to(dtype).transpose(1, 2), (0, 0, 0, -t.shape[1] % align_len)).contiguous()
        for t in (query, key, value)
    )
