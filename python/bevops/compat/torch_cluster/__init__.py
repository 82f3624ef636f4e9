"""The operators as `torch_cluster` 1.6.3 names them.

docs/guide/migration.md lists the differences.
"""

import sys
from functools import cache
from importlib.util import find_spec

from bevops.compat._modules import compiled_or_stand_in, rebind, require_not_imported
from bevops.compat.torch_cluster.clusters import grid_cluster, nearest
from bevops.compat.torch_cluster.geometric import declare_random_walk, serve_geometric
from bevops.compat.torch_cluster.sampling import fps
from bevops.compat.torch_cluster.searches import knn, knn_graph, radius, radius_graph

__all__ = ["fps", "grid_cluster", "knn", "knn_graph", "nearest", "radius", "radius_graph"]


@cache
def serve_functions() -> None:
    require_not_imported(__name__, "torch_cluster")
    functions = {name: globals()[name] for name in __all__}
    compiled_or_stand_in("torch_cluster", __version__="1.6.3", __all__=__all__, **functions)
    rebind("torch_cluster", functions)
    declare_random_walk()


def install() -> None:
    """Runs `torch_cluster`, and PyTorch Geometric's use of it, on bevops.

    Call it before the model's imports. The real package need not be installed.
    """
    if "torch_geometric" in sys.modules:
        serve_geometric()  # It refuses before anything changes, unless it has run already.
    serve_functions()
    if find_spec("torch_geometric"):
        serve_geometric()
