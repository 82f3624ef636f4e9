import sys
from importlib.util import module_from_spec

import pytest
import torch
from bevops.compat.extensions.finder import ExtensionFinder


def _on(device, function):
    """Takes CPU tensors, and copies back what the kernel wrote."""

    def call(*arguments):
        moved = [each.to(device) if torch.is_tensor(each) else each for each in arguments]
        result = function(*moved)
        for given, used in zip(arguments, moved, strict=True):
            if used is not given:
                given.detach().copy_(used)
        return result

    return call


@pytest.fixture
def load(tmp_path):
    """Imports an extension as if its package were the test's temporary folder."""
    before = set(sys.modules)

    def load(name):
        spec = ExtensionFinder().find_spec(name, [str(tmp_path)])
        sys.modules[name] = module_from_spec(spec)
        spec.loader.exec_module(sys.modules[name])
        return sys.modules[name]

    yield load
    for name in set(sys.modules) - before:
        if getattr(getattr(sys.modules[name], "__spec__", None), "origin", None) == "bevops":
            del sys.modules[name]


@pytest.fixture
def kernels(load, device):
    """An extension whose functions run on the device under test."""

    def kernels(name):
        module = load(name)
        vars(module).update({key: _on(device, getattr(module, key)) for key in module.__all__})
        return module

    return kernels
