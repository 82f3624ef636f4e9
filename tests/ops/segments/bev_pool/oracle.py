def bev_pool(depth, features, ranks_depth, ranks_feat, ranks_bev, shape, sorted=False):
    rows = features.flatten(0, 3)[ranks_feat]
    if depth is not None:
        rows = rows * depth.flatten()[ranks_depth, None]
    return (
        rows.new_zeros(shape).flatten(0, 3).index_add(0, ranks_bev, rows).view(shape).movedim(4, 1)
    )
