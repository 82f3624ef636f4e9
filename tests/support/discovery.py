"""Finds the files that every operator has in its own folder."""

from importlib import import_module
from pathlib import Path


def modules_named(name):
    paths = sorted(Path(__file__).parents[1].glob(f"ops/*/*/{name}.py"))
    return [import_module(".".join(["tests", *path.parts[-4:-1], name])) for path in paths]


def joined_table(file, table):
    modules = modules_named(file)
    return {name: entry for each in modules for name, entry in getattr(each, table, {}).items()}
