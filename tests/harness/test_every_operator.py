"""What PyTorch users expect of any operator."""

import io

import bevops
import numpy as np
import pytest
import torch
from bevops.check.with_torch import results_and_gradients

from tests.support.arrays import as_tuple, assert_close, scrambled
from tests.support.operator_cases import CASES
from tests.support.recording import recorded_calls


def cases_where(condition=lambda case: True):
    chosen = {name: case for name, case in CASES.items() if condition(case)}
    return pytest.mark.parametrize("case", chosen.values(), ids=chosen)


def signatures_where(condition=lambda case: True):
    """For what PyTorch does round a kernel, which is slow to test and alike for every kernel."""
    return cases_where(lambda case: not case.only_other_kernels and condition(case))


every_case, every_signature = cases_where(), signatures_where()


def large_inputs(case, device):
    return case.inputs(device, min(20_000, 10 * case.large_size), requires_grad=True)


def assert_all_close(actual, expected):
    for a, e in zip(as_tuple(actual), as_tuple(expected), strict=True):
        assert_close(a, e.cpu())


def test_every_operator_has_a_case():
    forward = {name for name in bevops.operators() if not name.endswith("_backward")}
    assert {case.name for case in CASES.values()} == forward


@every_case
@pytest.mark.parametrize("dtype", [torch.float32, torch.float16, torch.bfloat16])
def test_matches_a_float64_oracle(case, device, dtype):
    inputs = case.inputs(device, 40, dtype, requires_grad=True)
    copies = [t.clone() for t in inputs]
    assert_all_close(
        results_and_gradients(case, inputs), results_and_gradients(case.expected, inputs)
    )
    assert all(map(torch.equal, inputs, copies))


@every_signature
def test_opcheck_of_it_and_its_backward(case, device):
    inputs = case.inputs(device, requires_grad=True)
    with recorded_calls() as calls:
        results_and_gradients(case, inputs)
    # The indices of extremes say where their gradient goes, with no further call.
    has_indices = case.options.get("return_indices", False)
    has_backward = f"{case.name}_backward" in bevops.operators() and not has_indices
    # The first two run again to find each point's slot, and the other scatters its rows.
    calls_another = case.name in ("voxelize", "voxelize_padded", "roi_point_pool")
    assert len(calls) == 1 + ((has_backward or calls_another) and bool(case.differentiable))
    for differentiable, (operator, args, _) in zip(
        (True, case.twice_differentiable), calls, strict=False
    ):
        fresh = [
            a.detach().clone().requires_grad_(a.requires_grad and differentiable)
            if isinstance(a, torch.Tensor)
            else a
            for a in args
        ]
        torch.library.opcheck(operator, tuple(fresh))


@signatures_where(lambda case: case.differentiable and case.takes_float64)
def test_gradcheck(case, device):
    inputs = case.inputs(device, 2, torch.float64, requires_grad=True)
    assert torch.autograd.gradcheck(case, inputs, nondet_tol=1e-12)
    if case.twice_differentiable:
        assert torch.autograd.gradgradcheck(case, inputs, nondet_tol=1e-12)


def _expanded(tensor):
    return tensor[:1].expand_as(tensor) if tensor.is_floating_point() else tensor


def _lazily_negated(tensor):
    return torch._neg_view(-tensor)


@every_case
@pytest.mark.parametrize("view", [scrambled, _expanded, _lazily_negated])
def test_views(case, device, view):
    inputs = [
        view(t.detach()).requires_grad_(t.requires_grad)
        for t in case.inputs(device, 20, requires_grad=True)
    ]
    assert_all_close(
        results_and_gradients(case, inputs), results_and_gradients(case.expected, inputs)
    )


@every_case
def test_empty_inputs(case, device):
    inputs = case.inputs(device, 0, requires_grad=True)
    assert_all_close(
        results_and_gradients(case, inputs), results_and_gradients(case.expected, inputs)
    )


def _reversed_in_memory(array):
    return np.flip(np.flip(array).copy())


def _byte_swapped(array):
    return array.astype(array.dtype.newbyteorder())


def _misaligned(array):
    records = np.zeros(array.shape, [("tag", "u1"), ("value", array.dtype)])
    records["value"] = array
    return records["value"]


def _read_only(array):
    return np.broadcast_to(array, array.shape)


@every_case
@pytest.mark.parametrize(
    "view",
    [np.copy, np.asfortranarray, _reversed_in_memory, _byte_swapped, _misaligned, _read_only],
)
def test_numpy_arrays(case, view):
    inputs = case.inputs("cpu", 20)
    for actual, expected in zip(
        as_tuple(case(*(view(t.numpy()) for t in inputs))), as_tuple(case(*inputs)), strict=True
    ):
        assert type(actual) is np.ndarray
        assert actual.flags.writeable
        np.testing.assert_array_equal(actual, expected.numpy(), strict=True)


@every_case
def test_same_bits_for_any_thread_count(case, device, threads):
    inputs = large_inputs(case, device)
    results = []
    torch.use_deterministic_algorithms(device.type == "cuda")
    try:
        for count in (1, 2, 5):
            threads(count)
            results.append(results_and_gradients(case, inputs))
    finally:
        torch.use_deterministic_algorithms(False)
    for other in results[1:]:
        assert all(map(torch.equal, results[0], other))


@every_case
def test_cuda_agrees_with_the_cpu_on_large_inputs(case, device):
    if device.type != "cuda":
        pytest.skip("needs CUDA")
    inputs = large_inputs(case, device)
    on_cpu = [t.detach().cpu().requires_grad_(t.requires_grad) for t in inputs]
    assert_all_close(results_and_gradients(case, inputs), results_and_gradients(case, on_cpu))


@cases_where(lambda case: case.fixed_size)
def test_meta_device(case):
    inputs = case.inputs("cpu")
    for meta, real in zip(
        as_tuple(case(*(t.to("meta") for t in inputs))), as_tuple(case(*inputs)), strict=True
    ):
        assert meta.is_meta
        assert (meta.shape, meta.dtype, meta.stride()) == (real.shape, real.dtype, real.stride())


@every_case
def test_autocast_narrows_only_features(case, device):
    inputs = case.inputs(device, requires_grad=True)
    with torch.autocast(device.type, torch.bfloat16):
        actual = results_and_gradients(case, inputs)

    def narrowed(*tensors):
        return case(
            *(t.bfloat16() if i in case.narrowed_by_autocast else t for i, t in enumerate(tensors))
        )

    expected = results_and_gradients(narrowed, inputs)
    torch.testing.assert_close(actual, expected)


class Model(torch.nn.Module):
    def __init__(self, case):
        super().__init__()
        self.case = case

    def forward(self, *inputs):
        return tuple(2 * result for result in as_tuple(self.case(*inputs)))


# Inductor takes seconds for each, and sees in these nothing that another case does not show it.
ALIKE_TO_INDUCTOR = {
    *("knn_padded", "nms_bev_padded", "sparse_neighbors_padded"),
    *("grid_sample 3-D", "roi_align", "roi_align_rotated", "roi_voxel_pool"),
    *("scatter", "scatter_softmax", "segment"),
}


@pytest.mark.parametrize(
    ("case", "compiler"),
    [
        pytest.param(case, compiler, id=f"{compiler}-{label}")
        for compiler in ("aot_eager", "inductor")
        for label, case in CASES.items()
        if not (case.only_other_kernels or (compiler == "inductor" and label in ALIKE_TO_INDUCTOR))
    ],
)
def test_compiles_whole_and_once_for_all_sizes(case, device, compiler):
    torch.compiler.reset()
    model = Model(case)
    compiled = torch.compile(model, fullgraph=True, dynamic=True, backend=compiler)
    for n in (9, 13):
        inputs = case.inputs(device, n, requires_grad=True)
        with torch._dynamo.config.patch(error_on_recompile=True):
            assert_all_close(
                results_and_gradients(compiled, inputs), results_and_gradients(model, inputs)
            )


@every_signature
def test_exports_and_loads(case, device):
    inputs, saved = case.inputs(device), io.BytesIO()
    torch.export.save(torch.export.export(Model(case), tuple(inputs)), saved)
    saved.seek(0)
    inputs = case.inputs(device)
    assert_all_close(torch.export.load(saved).module()(*inputs), Model(case)(*inputs))


@signatures_where(lambda case: case.differentiable)
def test_forward_mode_says_that_it_is_unsupported(case, device):
    first, *rest = case.inputs(device)
    with pytest.raises(NotImplementedError, match=f"{case.name}: forward-mode"):
        torch.func.jvp(lambda t: case(t, *rest), (first,), (first,))


@signatures_where(lambda case: case.differentiable)
def test_per_sample_gradients_with_torch_func(case, device):
    first, loss = case.loss_of_one_input(device)
    samples = torch.stack([first, 2 * first])
    expected = [torch.autograd.grad(loss(t), t)[0] for t in samples.clone().requires_grad_()]
    assert_close(torch.vmap(torch.func.grad(loss))(samples), torch.stack(expected).cpu())


@every_case
def test_side_stream_and_graph_capture(case, device):
    if device.type != "cuda":
        pytest.skip("needs CUDA")
    inputs, stream = case.inputs(device, 300, requires_grad=True), torch.cuda.Stream()
    stream.wait_stream(torch.cuda.current_stream())
    with torch.cuda.stream(stream):
        # Work on any other stream would run before these inputs exist.
        torch.cuda._sleep(50_000_000)
        late = [t.detach().clone().requires_grad_(t.requires_grad) for t in inputs]
        actual = results_and_gradients(case, late)
    stream.synchronize()
    assert_all_close(actual, results_and_gradients(case.expected, inputs))
    if case.fits_a_graph():
        graph = torch.cuda.CUDAGraph()
        with torch.cuda.graph(graph, stream=stream):
            actual = results_and_gradients(case, late)
        inputs = case.inputs(device, 300, requires_grad=True)
        for captured, new in zip(late, inputs, strict=True):
            captured.detach().copy_(new.detach())
        graph.replay()
        assert_all_close(actual, results_and_gradients(case.expected, inputs))
