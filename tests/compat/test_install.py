"""`bevops.compat.install()`, on small imitations of the libraries."""

import subprocess
import sys

import pytest

LAYER = """
class MultiScaleDeformableAttention:
    def forward(self, value, value_spatial_shapes, value_spatial_shapes_list, level_start_index,
                sampling_locations, attention_weights, im2col_step): ...
"""
FILES = {
    "mmcv/__init__.py": "",
    "mmcv/ops/__init__.py": "from mmcv import _ext\ndef knn(): ...",
    "mmcv/data.txt": "",
    # As release 2.3 does.
    "torch_geometric/__init__.py": "import torch, torch_cluster\n"
    "walk = torch.ops.torch_cluster.random_walk",
    "torch_geometric/typing.py": "",
    "torch_geometric/data.txt": "text",
    "transformers/__init__.py": "",
    "transformers/models/detr/modeling_detr.py": LAYER,
    "transformers/models/other/modeling_other.py": LAYER.replace("im2col_step", "more"),
    "model/ops/ingroup_inds/op.py": "from . import ingroup_inds_cuda",
}


@pytest.fixture
def start(tmp_path):
    for name, text in FILES.items():
        (tmp_path / name).parent.mkdir(parents=True, exist_ok=True)
        (tmp_path / name).write_text(text)
    return f"import sys; sys.path.insert(0, {str(tmp_path)!r}); import bevops.compat as compat"


def test_each_library_is_switched_as_it_is_imported(start, in_new_process):
    program = f"""
        {start}
        import importlib.util, pkgutil, pytest, warnings
        warnings.simplefilter("error", UserWarning)
        compat.install()
        compat.install()
        libraries = "torch torchvision mmcv spconv torch_scatter torch_cluster torch_geometric"
        assert all(importlib.util.find_spec(name) for name in libraries.split())
        assert not sys.modules.keys() & set(libraries.split())

        import mx_driving.point
        assert mx_driving.point.radius is compat.mx_driving.radius and "torch" not in sys.modules
        from torch_cluster import knn
        assert knn is compat.torch_cluster.knn and "torch_geometric" not in sys.modules
        assert pkgutil.get_data("torch_geometric", "data.txt") == b"text"
        import torch, torch_geometric
        with pytest.raises(NotImplementedError, match="random_walk is not covered"):
            torch_geometric.walk(*torch.zeros(3, 1), 1, 1.0, 1.0)

        import cumm.tensorview, spconv.pytorch, torch_scatter
        assert spconv.pytorch.SubMConv3d is compat.spconv.SubMConv3d
        assert torch_scatter.scatter_max is compat.torch_scatter.scatter_max
        from mmcv import ops
        assert ops.knn is compat.mmcv.knn
        from torchvision.ops import deform_conv2d
        assert deform_conv2d is compat.torchvision.deform_conv2d
        from transformers.models.detr.modeling_detr import MultiScaleDeformableAttention as layer
        assert layer is compat.transformers.DeformableAttention
        from transformers.models.other.modeling_other import MultiScaleDeformableAttention as layer
        assert layer.__module__.startswith("transformers")
        from model.ops.ingroup_inds.op import ingroup_inds_cuda
        assert ingroup_inds_cuda.__all__ == ["forward"]
        for name in "mmcv mx_driving spconv torch_cluster torch_scatter torchvision".split():
            getattr(compat, name).install()
        print("switched")
    """
    pytest.importorskip("torchvision")
    assert in_new_process(program) == "switched"


def test_an_adapter_that_came_first_stays(start, in_new_process):
    program = f"""
        {start}
        from bevops.compat import mx_driving
        mx_driving.install()
        first = sys.modules["mx_driving"]
        compat.install()
        import mx_driving
        print(mx_driving is first)
    """
    assert in_new_process(program) == "True"


@pytest.mark.parametrize("name", ["mx_driving", "MultiScaleDeformableAttention"])
def test_a_late_call_is_refused(start, name):
    program = f"{start}; sys.modules[{name!r}] = sys; compat.install()"
    done = subprocess.run([sys.executable, "-c", program], capture_output=True, text=True)
    assert f"too late: {name} is already imported" in done.stderr
