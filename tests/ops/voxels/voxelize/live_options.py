COUNTS = {"voxelize": lambda n: {"max_points": n // 4, "max_voxels": n // 3}}
REALS = dict.fromkeys(("voxel_coords", "voxelize"), lambda r: {"voxel_size": (r, 1.0, 2.0)})
LISTS = dict.fromkeys(("voxel_coords", "voxelize"), lambda n: {"ptr": [0, n // 2, n]})
