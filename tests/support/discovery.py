"""Finds the files that every operator has in its own folder."""

from importlib import import_module
from pathlib import Path


def modules_named(name):
    paths = sorted(Path(__file__).parents[1].glob(f"ops/*/*/{name}.py"))
    return [import_module(".".join(["tests", *path.parts[-4:-1], name])) for path in paths]
