"""What every `install()` does to `sys.modules`."""

import sys
from collections.abc import Callable, Mapping
from importlib import import_module
from importlib.machinery import ModuleSpec
from importlib.util import module_from_spec
from types import ModuleType
from typing import Any, NoReturn

# Modules that an adapter has taken charge of. `bevops.compat.install()` leaves them to it.
claimed: set[str] = set()


def require_not_imported(adapter: str, *modules: str) -> None:
    """Claims the modules. Code that has already imported a name would go on using the old one."""
    for module in modules:
        if module in sys.modules:
            raise RuntimeError(
                f"{adapter}.install() came too late: {module} is already imported. "
                "Call it before the model's imports."
            )
    claimed.update(modules)


def refusals(name: str) -> Callable[[str], Callable[..., NoReturn]]:
    """A module's `__getattr__`. Any public name can be imported, and raises when called."""

    def uncovered(member: str) -> Callable[..., NoReturn]:
        if member.startswith("_"):
            raise AttributeError(f"module {name!r} has no attribute {member!r}")

        def refuse(*arguments: Any, **keywords: Any) -> NoReturn:
            raise NotImplementedError(
                f"{name}.{member} is not covered by bevops, and needs the compiled library"
            )

        return refuse

    return uncovered


def stand_in(name: str, **members: Any) -> ModuleType:
    """Makes `import name` work, with these members and `refusals` for the rest."""
    module = module_from_spec(ModuleSpec(name, None, origin="bevops"))
    vars(module).update(members, __getattr__=refusals(name))
    sys.modules[name] = module
    return module


def stand_in_package(name: str, members: Mapping[str, Any]) -> ModuleType:
    """A stand-in that can have others below it, and is an attribute of the one above it."""
    module = stand_in(name, __path__=[], __all__=[n for n in members if n[0] != "_"], **members)
    parent, _, child = name.rpartition(".")
    if parent:
        setattr(sys.modules[parent], child, module)
    return module


def compiled_or_stand_in(name: str, **members: Any) -> ModuleType:
    """A library that is installed and loads goes on serving what bevops does not cover."""
    try:
        return import_module(name)
    # torch_cluster raises the last if it was built for another CUDA.
    except (ImportError, OSError, RuntimeError):
        return stand_in(name, **members)


def modules_of(package: str) -> list[ModuleType]:
    """The package, and then those of its modules that are imported."""
    names = [name for name in list(sys.modules) if f"{name}.".startswith(f"{package}.")]
    return [sys.modules[name] for name in sorted(names)]


def rebind(package: str, replacements: Mapping[str, Any]) -> None:
    """Replaces functions and classes wherever the package's modules define or import them."""
    for module in modules_of(package):
        for member in replacements.keys() & vars(module).keys():
            setattr(module, member, replacements[member])
