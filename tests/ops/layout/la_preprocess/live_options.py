COUNTS = {"la_preprocess": lambda n: {"align_len": n // 2}}
