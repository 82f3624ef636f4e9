REALS = {"boxes_overlap_bev": lambda r: {"margin": r}}
