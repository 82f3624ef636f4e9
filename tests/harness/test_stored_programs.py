"""Programs that earlier releases saved still load, and give the results that they gave then."""

from pathlib import Path

import bevops.torch  # noqa: F401
import pytest
import torch
from torch.jit._serialization import load as load_traced

from tests.support.arrays import assert_close

FOLDERS = sorted(Path(__file__).parent.glob("stored/bevops-*"))
every_release = pytest.mark.parametrize("folder", FOLDERS, ids=lambda folder: folder.name)


def signatures(folder):
    return list(map(torch._C.parse_schema, (folder / "signatures.txt").read_text().splitlines()))


def assert_same_results(program, folder):
    call = torch.load(folder / "call.pt", weights_only=True)
    for signature in signatures(folder):
        assert signature.name.replace("::", ".") in str(program.graph).replace("::", ".")
    for actual, expected in zip(program(call["inputs"]), call["results"], strict=True):
        assert actual.dtype == expected.dtype
        assert_close(actual, expected)


@every_release
def test_exported_program(folder):
    if torch.__version__ < folder.name.rpartition("-")[2]:
        pytest.skip("a later PyTorch saved it")
    assert_same_results(torch.export.load(folder / "exported.pt2").module(), folder)


@every_release
def test_traced_program(folder):
    assert_same_results(load_traced(folder / "traced.pt"), folder)


@every_release
def test_arguments_are_only_widened_or_appended(folder):
    def described(arguments):
        # `type` reads SymInt as int.
        return [(a.name, str(a.type), a.default_value, bool(a.alias_info)) for a in arguments]

    for old in signatures(folder):
        new = getattr(torch.ops.bevops, old.name.removeprefix("bevops::")).default._schema
        count = len(old.arguments)
        assert described(new.arguments[:count]) == described(old.arguments)
        assert all(argument.has_default_value() for argument in new.arguments[count:])
        assert described(new.returns) == described(old.returns)
