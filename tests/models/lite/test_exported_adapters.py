"""`bevops.onnx.export` follows every call of tests/compat/exported_calls.py."""

import pytest

from tests.compat.exported_calls import GROUPS
from tests.compat.test_onnx_export import assert_follows


@pytest.mark.parametrize("name", GROUPS)
def test_a_file_equals_eager_pytorch_at_other_sizes(name, tmp_path):
    assert_follows(GROUPS[name], str(tmp_path / "model.onnx"))
