COUNTS = dict.fromkeys(("scatter", "scatter_softmax"), lambda n: {"size": n // 2})
LISTS = {"segment": lambda n: {"ptr": [0, n // 4, n - 1]}}
