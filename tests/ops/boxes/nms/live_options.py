_BOTH = ("nms_bev", "nms_bev_padded")

COUNTS = dict.fromkeys(_BOTH, lambda n: {"max_keep": n // 4, "iou_threshold": 0.9})
REALS = dict.fromkeys(_BOTH, lambda r: {"iou_threshold": r})
