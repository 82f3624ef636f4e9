"""The operators as `torch_cluster` 1.6.3 names them.

docs/guide/migration.md lists the differences.
"""

from functools import cache
from importlib.util import find_spec

from bevops.compat._modules import compiled_or_stand_in, rebind, require_not_imported
from bevops.compat.torch_cluster.geometric import serve_geometric
from bevops.compat.torch_cluster.sampling import fps
from bevops.compat.torch_cluster.searches import knn, knn_graph, radius, radius_graph

__all__ = ["fps", "knn", "knn_graph", "radius", "radius_graph"]


def serve_functions() -> None:
    require_not_imported(__name__, "torch_cluster")
    functions = {name: globals()[name] for name in __all__}
    compiled_or_stand_in("torch_cluster", __version__="1.6.3", __all__=__all__, **functions)
    rebind("torch_cluster", functions)


@cache
def install() -> None:
    """Runs `torch_cluster`, and PyTorch Geometric's use of it, on bevops.

    Call it before the model's imports. The real package need not be installed.
    """
    require_not_imported(__name__, "torch_cluster", "torch_geometric")
    serve_functions()
    if find_spec("torch_geometric"):
        serve_geometric()
