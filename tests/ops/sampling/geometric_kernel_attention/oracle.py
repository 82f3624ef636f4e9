import torch


def geometric_kernel_attention(value, shapes, starts, locations, weights):
    batch, queries, heads = weights.shape[:3]
    total = value.new_zeros(batch, queries, heads, value.shape[3])
    b, h = torch.arange(batch).view(-1, 1, 1, 1), torch.arange(heads).view(-1, 1)
    for level, ((height, width), start) in enumerate(
        zip(shapes.tolist(), starts.tolist(), strict=True)
    ):
        x, y = locations[:, :, :, level].double().trunc().unbind(-1)
        key = (start + y.clamp(0, height - 1) * width + x.clamp(0, width - 1)).long()
        total = total + (value[b, key, h] * weights[:, :, :, level, :, None]).sum(3)
    return total.flatten(2)
