"""Annotations, as documentation tools and run-time checkers read them."""

import inspect
import typing

import bevops
import pytest
import torch
from bevops.compat import mmcv, mx_driving, spconv, torch_cluster, transformers


@pytest.mark.parametrize(
    "module",
    [bevops, mmcv, mmcv.kernels, mx_driving, spconv, torch_cluster, transformers],
    ids=lambda module: module.__name__,
)
def test_every_public_annotation_resolves(module):
    for name in module.__all__:
        member = getattr(module, name)
        methods = [getattr(member, key) for key in vars(member)] if inspect.isclass(member) else []
        for function in filter(inspect.isfunction, [member, *methods]):
            assert typing.get_type_hints(function).keys() == function.__annotations__.keys(), name


def test_a_tensor_fits_its_annotation():
    _, tensor, _ = typing.get_type_hints(bevops.voxelize)["points"].__constraints__
    assert isinstance(torch.zeros(1), tensor)
    assert not isinstance([0], tensor)


def test_reading_annotations_does_not_import_torch(in_new_process):
    program = """
        import sys, typing, bevops
        print("ptr" in typing.get_type_hints(bevops.voxelize), "torch" in sys.modules)
    """
    assert in_new_process(program) == "True False"
