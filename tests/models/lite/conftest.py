"""These tests run where neither library is compiled, after the lines that a user would add."""

from importlib.metadata import packages_distributions

from bevops.compat import mmcv, torch_cluster

assert set(packages_distributions()["mmcv"]) == {"mmcv-lite"}
mmcv.install()
torch_cluster.install()
