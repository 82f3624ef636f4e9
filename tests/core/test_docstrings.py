"""Every public name explains its arguments, and has an example that runs."""

import doctest
import inspect
import re

import bevops
import numpy as np
import pytest

pytestmark = pytest.mark.parametrize("name", bevops.__all__)


def section(member, *titles):
    """The indented lines under any of these titles."""
    found = re.search(rf"^(?:{'|'.join(titles)}):\n((?: .*\n?)+)", inspect.getdoc(member), re.M)
    return found[1] if found else ""


def test_each_parameter_is_explained_in_order(name):
    member = getattr(bevops, name)
    entries = re.findall(r"^ {4}(\S.*?): \S", section(member, "Args", "Attributes"), re.M)
    explained = re.findall(r"\w+", " ".join(entries))
    assert explained == list(inspect.signature(member).parameters)


def test_a_result_is_explained(name):
    member = getattr(bevops, name)
    has_result = inspect.signature(member).return_annotation is not None
    assert bool(section(member, "Returns")) == has_result


def test_the_example_runs(name):
    example = doctest.DocTestParser().get_doctest(
        section(getattr(bevops, name), "Example"), {"bevops": bevops, "np": np}, name, None, 0
    )
    assert any(step.want for step in example.examples)
    assert doctest.DocTestRunner(verbose=False).run(example).failed == 0
