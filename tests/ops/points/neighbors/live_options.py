COUNTS = {
    "knn": lambda n: {"k": n // 3},
    "knn_graph": lambda n: {"k": n // 3},
    "knn_padded": lambda n: {"k": n // 3},
    "radius": lambda n: {"max_num_neighbors": n // 4},
    "radius_graph": lambda n: {"max_num_neighbors": n // 4, "r": 2.0},
    "radius_padded": lambda n: {"max_num_neighbors": n // 3},
}
REALS = dict.fromkeys(("radius", "radius_graph", "radius_padded"), lambda r: {"r": r})
LISTS = {
    **dict.fromkeys(
        ("knn", "knn_padded", "radius", "radius_padded"),
        lambda n: {"ptr_x": [0, 2 * n, n + 30], "ptr_y": [0, n // 2, n]},
    ),
    **dict.fromkeys(("knn_graph", "radius_graph"), lambda n: {"ptr": [0, n // 2, n]}),
}
