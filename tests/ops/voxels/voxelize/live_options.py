_LIMITED = ("voxelize", "voxelize_padded")

COUNTS = dict.fromkeys(_LIMITED, lambda n: {"max_points": n // 4, "max_voxels": n // 3})
REALS = dict.fromkeys(("voxel_coords", *_LIMITED), lambda r: {"voxel_size": (r, 1.0, 2.0)})
LISTS = dict.fromkeys(("voxel_coords", *_LIMITED), lambda n: {"ptr": [0, n // 2, n]})
