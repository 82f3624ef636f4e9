_NAMES = ("roi_align", "roi_align_rotated")

COUNTS = dict.fromkeys(_NAMES, lambda n: {"output_size": (n // 4, n), "sampling_ratio": n // 3})
REALS = dict.fromkeys(_NAMES, lambda r: {"spatial_scale": r})
