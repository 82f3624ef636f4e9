"""Keeps `torch.jit.script`, which cannot compile an adapter, working after a switch."""

from collections.abc import Callable, Mapping
from types import ModuleType
from typing import Any


def script_as_originals(adapters: Mapping[str, Callable[..., Any]], library: ModuleType) -> None:
    """Scripted code then runs the library's own function. Call it before they are replaced."""
    for name, adapter in adapters.items():
        original = getattr(library, name, adapter)
        if original is not adapter:
            vars(adapter)["__prepare_scriptable__"] = lambda original=original: original
