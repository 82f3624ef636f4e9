COUNTS = {
    "roi_point_pool": lambda n: {"count": n // 2},
    "roi_voxel_pool": lambda n: {"shape": (n // 4, 2, n // 3), "max_points": n // 4},
}
