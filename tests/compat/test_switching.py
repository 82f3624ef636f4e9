"""`install()` and `switch()`, on small imitations. `make test-models` uses the real clients."""

import importlib
import sys
import types

import pytest
import torch
from bevops.compat import mmcv, mx_driving, torch_cluster
from bevops.compat.transformers import switch

from tests.support import oracles
from tests.support.arrays import assert_close

ADAPTERS = {"mmcv": mmcv, "mx_driving": mx_driving, "torch_cluster": torch_cluster}
LIBRARIES = {*ADAPTERS, "torch_geometric"}
MMCV_LITE = {
    "mmcv/__init__.py": "",
    "mmcv/ops/__init__.py": "from .knn import knn\nfrom .group import pixel_group",
    "mmcv/ops/knn.py": "def knn(): ...",
    "mmcv/ops/group.py": "from .knn import knn\nfrom mmcv._ext import pixel_group",
}


def forget_libraries():
    for name in [name for name in sys.modules if name.partition(".")[0] in LIBRARIES]:
        del sys.modules[name]
    parts = torch_cluster.serve_functions, torch_cluster.serve_geometric
    for function in (mmcv.install, mx_driving.install, *parts):
        function.cache_clear()


@pytest.fixture
def site(tmp_path, monkeypatch):
    """Writes packages into the only folder that can be imported from."""

    def write(files):
        for name, text in files.items():
            (tmp_path / name).parent.mkdir(parents=True, exist_ok=True)
            (tmp_path / name).write_text(text)
        importlib.invalidate_caches()

    monkeypatch.setattr(sys, "path", [str(tmp_path)])
    yield write
    forget_libraries()


def test_importing_patches_nothing(in_new_process):
    program = f"""
        import sys
        import bevops.compat.mx_driving
        print("torch" in sys.modules)
        import bevops.compat.mmcv, bevops.compat.torch_cluster, bevops.compat.transformers
        print(sys.modules.keys() & {LIBRARIES | {"transformers"}})
    """
    assert in_new_process(program).split() == ["False", "set()"]


@pytest.mark.parametrize("name", ["mx_driving", "torch_cluster"])
def test_an_absent_library_becomes_importable(site, name):
    adapter = ADAPTERS[name]
    adapter.install()
    library = importlib.import_module(name)
    adapter.install()
    assert importlib.util.find_spec(name)
    assert sys.modules[name] is library
    assert all(getattr(library, each) is getattr(adapter, each) for each in adapter.__all__)
    uncovered = library.graclus_cluster
    with pytest.raises(NotImplementedError, match=f"{name}.graclus_cluster is not covered"):
        uncovered()
    assert not hasattr(library, "__file__")


@pytest.mark.parametrize("extension", [None, "raise ImportError('undefined symbol')"])
def test_mmcv_needs_no_working_extension(site, extension):
    site(MMCV_LITE | ({"mmcv/_ext.py": extension} if extension else {}))
    mmcv.install()
    mmcv.install()
    from mmcv import _ext, ops

    assert ops.knn is sys.modules["mmcv.ops.group"].knn is mmcv.knn
    assert _ext.hard_voxelize_forward is mmcv.kernels.hard_voxelize_forward
    with pytest.raises(NotImplementedError, match=r"mmcv\._ext\.pixel_group"):
        ops.pixel_group()


def test_compiled_libraries_keep_what_is_not_covered(site):
    site(
        MMCV_LITE
        | {"mmcv/_ext.py": "pixel_group = 1", "torch_cluster.py": "knn = graclus_cluster = 2"}
    )
    mmcv.install()
    torch_cluster.install()
    ops, cluster = sys.modules["mmcv.ops"], sys.modules["torch_cluster"]
    assert (ops.knn, ops.pixel_group) == (mmcv.knn, 1)
    assert (cluster.knn, cluster.graclus_cluster) == (torch_cluster.knn, 2)


def test_mmcv_says_what_to_install(site):
    with pytest.raises(ModuleNotFoundError, match="pip install mmcv-lite"):
        mmcv.install()
    assert "mmcv._ext" not in sys.modules


@pytest.mark.parametrize(
    ("name", "imported"),
    [
        ("mmcv", "mmcv.ops"),
        ("mx_driving", "mx_driving"),
        ("torch_cluster", "torch_cluster"),
        ("torch_cluster", "torch_geometric"),
    ],
)
def test_a_late_call_is_refused(site, name, imported):
    sys.modules[imported] = types.ModuleType(imported)
    with pytest.raises(RuntimeError, match=f"too late: {imported} is already imported"):
        ADAPTERS[name].install()


def test_geometric_on_pyg_lib_is_left_alone_with_a_warning(site):
    site({"torch_geometric/typing.py": "WITH_KNN = True"})
    with pytest.warns(UserWarning, match="stays on pyg-lib"):
        torch_cluster.install()


def attention_layer(module):
    return type("MultiScaleDeformableAttention", (torch.nn.Module,), {"__module__": module})()


def test_switch_replaces_only_the_layers_of_transformers(device):
    other = attention_layer("mmcv.ops")
    model = torch.nn.Sequential(torch.nn.Sequential(attention_layer("transformers.models")), other)
    assert switch(switch(model)) is model
    assert model[1] is other
    levels = torch.tensor([[4, 5], [2, 3]]), torch.tensor([0, 20])
    inputs = (
        torch.randn(1, 26, 2, 5),
        *levels,
        torch.rand(1, 7, 2, 2, 4, 2),
        torch.rand(1, 7, 2, 2, 4),
    )
    value, shapes, *rest = (each.to(device) for each in inputs)
    output = model[0][0](value, shapes, shapes.tolist(), *rest, 64)
    assert_close(output, oracles.ms_deform_attn(*inputs))
    with torch.autocast(device.type, torch.bfloat16):
        for given in (value, value.bfloat16()):
            output = model[0][0](given, shapes, shapes.tolist(), *rest, 64)
            assert output.dtype == torch.float32
            assert_close(output, oracles.ms_deform_attn(given.float().cpu(), *inputs[1:]))


def test_switch_refuses_what_it_cannot_change():
    with pytest.raises(ValueError, match="Linear has no MultiScaleDeformableAttention"):
        switch(torch.nn.Linear(1, 1))
    with pytest.raises(TypeError, match="got str"):
        switch("SenseTime/deformable-detr")


def test_geometric_without_pyg_lib_gets_its_operators(tmp_path, in_new_process):
    (tmp_path / "torch_geometric").mkdir()
    (tmp_path / "torch_geometric/typing.py").write_text("WITH_KNN = False")
    program = f"""
        import sys, torch
        sys.path.insert(0, {str(tmp_path)!r})
        from bevops.compat import torch_cluster
        torch_cluster.install()
        x = torch.tensor([[0.0, 0], [1, 2]])
        print(torch.ops.pyg.knn(x, x[1:], None, None, 2, True, 1).tolist())
        print(torch.ops.pyg.radius(x, x[1:], None, None, 9.0, -1, 1, False).tolist())
    """
    assert in_new_process(program).splitlines() == ["[[0], [1]]", "[[0, 0], [0, 1]]"]
