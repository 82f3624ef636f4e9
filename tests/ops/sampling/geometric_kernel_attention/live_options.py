def levels(n):
    return {"spatial_shapes": [[n // 4, 4], [2, 1]], "level_start_index": [0, n - 4]}


LISTS = {"geometric_kernel_attention": levels}
