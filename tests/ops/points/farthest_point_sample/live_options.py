COUNTS = {"farthest_point_sample": lambda n: {"count": n // 2, "start": n - 3}}
LISTS = {"farthest_point_sample": lambda n: {"counts": [n // 4, n // 3]}}
