from torch.nn import functional


def grid_sample(image, grid, mode="bilinear", padding_mode="zeros", align_corners=False):
    return functional.grid_sample(image, grid, mode, padding_mode, align_corners)
