"""Answers the imports of the modules in the table."""

import sys
from collections.abc import Sequence
from contextlib import suppress
from importlib import import_module
from importlib.abc import Loader, MetaPathFinder
from importlib.machinery import ExtensionFileLoader, ModuleSpec, PathFinder
from importlib.util import module_from_spec
from pathlib import Path
from types import ModuleType
from typing import Any

from bevops.compat._modules import refusals, require_not_imported
from bevops.compat.extensions.table import EXTENSIONS, Extension

_NAMES = {extension.name for extension in EXTENSIONS}


def _extension_of(name: str, path: Sequence[str] | None) -> Extension | None:
    if name.rpartition(".")[2] not in _NAMES:
        return None
    folder = Path(next(iter(path or ()), "."))
    for extension in EXTENSIONS:
        is_nested = "." in extension.ending and name.endswith(f".{extension.ending}")
        if (is_nested or name == extension.ending) and extension.applies(folder):
            return extension
    return None


def _compiled_members(name: str, path: Sequence[str] | None) -> dict[str, Any]:
    """A module that was compiled, and loads, goes on serving what bevops does not cover."""
    spec = PathFinder.find_spec(name, path)
    if spec and isinstance(spec.loader, ExtensionFileLoader):
        with suppress(ImportError):
            module = module_from_spec(spec)
            spec.loader.exec_module(module)
            return {key: value for key, value in vars(module).items() if key[0] != "_"}
    return {}


class _ExtensionLoader(Loader):
    def __init__(self, extension: Extension, path: Sequence[str] | None) -> None:
        self._extension, self._path = extension, path

    def exec_module(self, module: ModuleType) -> None:
        from bevops.compat.extensions.calls import as_kernel  # It imports PyTorch.

        name, extension = module.__name__, self._extension
        source = getattr(import_module(f"{__package__}.{extension.client}"), extension.name)
        if callable(source):  # a Python module, which is replaced whole
            members = source(name)
        else:
            members = _compiled_members(name, self._path) | {
                key: as_kernel(f"{extension.name}.{key}", function)
                for key, function in source.items()
            }
        public = [key for key in members if key[0] != "_"]
        vars(module).update(members, __all__=public, __getattr__=refusals(name))
        sys.modules[name] = module  # Loading a compiled module may have put that there.


class ExtensionFinder(MetaPathFinder):
    @classmethod
    def before_any_import(cls) -> "ExtensionFinder":
        for name in list(sys.modules):
            parent = sys.modules.get(name.rpartition(".")[0])
            if name.rpartition(".")[2] in _NAMES and _extension_of(
                name, getattr(parent, "__path__", None)
            ):
                require_not_imported("bevops.compat", name)
        return cls()

    def find_spec(
        self, name: str, path: Sequence[str] | None, target: ModuleType | None = None
    ) -> ModuleSpec | None:
        extension = _extension_of(name, path)
        if extension is None:
            return None
        return ModuleSpec(name, _ExtensionLoader(extension, path), origin="bevops")
