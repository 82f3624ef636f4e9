"""torch_cluster's names on half types, and beside a real library that does not load."""

import pytest
import torch
from bevops.compat import torch_cluster


@pytest.mark.parametrize("dtype", [torch.float16, torch.bfloat16])
def test_cosine_neighbours_of_half_points_are_those_of_the_same_floats(device, dtype):
    points = (1 + torch.rand(200, 3, device=device)).to(dtype)
    points[0] = 0
    actual, expected = (torch_cluster.knn(x, x, 3, cosine=True) for x in (points, points.float()))
    assert torch.equal(actual, expected)


def test_a_library_built_for_another_cuda_is_replaced(tmp_path, in_new_process):
    (tmp_path / "torch_cluster.py").write_text("raise RuntimeError('different CUDA versions')")
    program = f"""
        import sys
        sys.path.insert(0, {str(tmp_path)!r})
        from bevops.compat import torch_cluster as adapter
        adapter.install()
        import torch_cluster
        print(torch_cluster.knn is adapter.knn)
    """
    assert in_new_process(program) == "True"
