COUNTS = {"nms_bev": lambda n: {"max_keep": n // 4, "iou_threshold": 0.9}}
REALS = {"nms_bev": lambda r: {"iou_threshold": r}}
