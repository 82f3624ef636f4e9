COUNTS = {"bev_pool": lambda n: {"shape": (2, n // 3, n // 2, n, 5)}}
