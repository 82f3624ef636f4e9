"""Installs each adapter at the moment when the program imports its library."""

import copy
import sys
from collections.abc import Callable, Sequence
from fnmatch import fnmatchcase
from functools import cache
from importlib import import_module
from importlib.abc import Loader, MetaPathFinder
from importlib.machinery import ModuleSpec
from types import ModuleType
from typing import Any, NamedTuple

from bevops.compat._modules import claimed
from bevops.compat.extensions.finder import ExtensionFinder


class _Trigger(NamedTuple):
    pattern: str
    adapter: str
    stands_in: bool  # The module need not be installed.
    function: str = "install"


_TRIGGERS = [
    _Trigger("mmcv.ops", "mmcv", False),
    _Trigger("mmcv._ext", "mmcv", True),
    _Trigger("spconv", "spconv", True),
    _Trigger("cumm", "spconv", True),
    _Trigger("torch_scatter", "torch_scatter", True),
    _Trigger("torch_cluster", "torch_cluster", True, "serve_functions"),
    _Trigger("torch_geometric", "torch_cluster.geometric", False, "serve_geometric"),
    _Trigger("torchvision", "torchvision", False),
    _Trigger("mx_driving", "mx_driving", True),
    _Trigger("transformers.models.*.modeling_*", "transformers", False, "serve_module"),
]
_LIBRARIES = {trigger.pattern.partition(".")[0] for trigger in _TRIGGERS}


def _trigger_of(name: str) -> _Trigger | None:
    if name.partition(".")[0] not in _LIBRARIES or name in claimed:
        return None
    return next((each for each in _TRIGGERS if fnmatchcase(name, each.pattern)), None)


def _serve(trigger: _Trigger, name: str) -> None:
    serve: Callable[..., None] = getattr(
        import_module(f"bevops.compat.{trigger.adapter}"), trigger.function
    )
    # A function that serves many modules is told which.
    serve(*([name] if "*" in trigger.pattern else []))


class _AdapterLoader(Loader):
    """Hands an import to the adapter. Merely finding a module, as probes do, loads nothing."""

    def __init__(self, trigger: _Trigger, original: Loader | None) -> None:
        self._trigger, self._original = trigger, original

    def __getattr__(self, name: str) -> Any:
        """A package's data can be read through its loader before it is imported."""
        return getattr(vars(self).get("_original"), name)

    def exec_module(self, module: ModuleType) -> None:
        # Python gives the importer whatever is in sys.modules afterwards.
        name = module.__name__
        sys.modules.pop(name, None)
        claimed.add(name)
        _serve(self._trigger, name)
        import_module(name)


class _AdapterFinder(MetaPathFinder):
    def find_spec(
        self, name: str, path: Sequence[str] | None, target: ModuleType | None = None
    ) -> ModuleSpec | None:
        trigger = _trigger_of(name)
        if trigger is None:
            return None
        others = (each for each in sys.meta_path if each is not self and hasattr(each, "find_spec"))
        spec = next(filter(None, (each.find_spec(name, path, target) for each in others)), None)
        if spec is None and not trigger.stands_in:
            return None
        spec = copy.copy(spec) if spec else ModuleSpec(name, None, origin="bevops")
        spec.loader = _AdapterLoader(trigger, spec.loader)
        return spec


@cache
def install() -> None:
    """Runs every library and model extension that has an adapter on bevops.

    Call it before the model's imports. It imports none of them: each is switched when the program
    imports it.
    """
    for name in list(sys.modules):
        if trigger := _trigger_of(name):
            _serve(trigger, name)  # The adapter refuses if it is too late.
    sys.meta_path[:0] = [ExtensionFinder.before_any_import(), _AdapterFinder()]
