COUNTS = {
    "sparse_conv": lambda n: {"inverse_rows": n + 2},
    "sparse_neighbors": lambda n: {"shape": (n, n + 1, 2 * n), "dilation": n // 4},
    "sparse_neighbors_padded": lambda n: {"shape": (n, n + 1, 2 * n), "max_rows": 2 * n},
}
