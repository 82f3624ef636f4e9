"""Arrays of other libraries: JAX, array-api-strict, and a small one made here."""

import ctypes
import sys
import types
import weakref

import bevops
import ml_dtypes
import numpy as np
import pytest
import torch

from tests.harness.public_calls import CALLS, converted
from tests.support.arrays import as_tuple, assert_close, scrambled
from tests.support.operator_cases import CASES

LINE = np.float32([[0], [1], [2], [4], [10]])
# The standard has no half types.
STANDARD = {label: call for label, call in CALLS.items() if call.name != "la_preprocess"}


@pytest.fixture(scope="module")
def jax():
    """Imported late, since it starts threads, which earlier tests' forks should not meet."""
    jax = pytest.importorskip("jax")
    jax.config.update("jax_platforms", "cpu")
    jax.config.update("jax_num_cpu_devices", 2)
    return jax


@pytest.fixture(scope="module")
def strict():
    return pytest.importorskip("array_api_strict")


def as_numpy(tensor):
    if tensor.dtype == torch.bfloat16:
        return tensor.view(torch.int16).numpy().view(ml_dtypes.bfloat16)
    return tensor.numpy()


def assert_all_close(actual, expected):
    for array, tensor in zip(as_tuple(actual), as_tuple(expected), strict=True):
        assert (array is None) == (tensor is None)
        if array is not None:
            assert_close(torch.from_dlpack(array), tensor)


@pytest.mark.parametrize("case", CASES.values(), ids=CASES)
@pytest.mark.parametrize(
    ("dtype", "n", "wide"),
    [(torch.float32, 12, False), (torch.bfloat16, 12, True), (torch.float32, 0, False)],
    ids=["float32", "bfloat16 in 64-bit mode", "empty"],
)
def test_jax_arrays_match_a_float64_oracle(case, dtype, n, wide, jax):
    torch.manual_seed(0)
    inputs = case.inputs("cpu", n, dtype)
    with jax.enable_x64(wide):
        results = as_tuple(case(*(jax.device_put(as_numpy(t)) for t in inputs)))
    assert_all_close(results, case.expected(*inputs))
    for result, tensor in zip(results, as_tuple(case(*inputs)), strict=True):
        narrowed = tensor.int() if tensor.dtype == torch.int64 and not wide else tensor
        assert isinstance(result, jax.Array)
        np.testing.assert_array_equal(result, as_numpy(narrowed), strict=True)


@pytest.mark.parametrize("call", STANDARD.values(), ids=STANDARD)
def test_the_standards_arrays_go_in_and_are_filled(call, strict):
    device = strict.Device("device1")

    def read_only(tensor):
        array = scrambled(tensor).numpy()
        array.flags.writeable = False
        return strict.asarray(array, device=device)

    arguments = call.arguments("cpu")
    expected, arguments = call.function(**arguments), converted(arguments, read_only)
    results = as_tuple(call.function(**arguments))
    assert_all_close(results, expected)
    assert {result.device for result in results if result is not None} == {device}
    if call.fixed_size:
        for result in results:
            if result is not None:
                result[...] = strict.ones_like(result)
        assert as_tuple(call.function(**arguments, out=results))[0] is results[0]
        assert_all_close(results, expected)


def _address(array):
    return np.from_dlpack(array).ctypes.data


def test_jax_shares_memory_both_ways_on_its_own_device(jax, monkeypatch):
    addresses, adopt = [], jax.numpy.from_dlpack

    def watched(shared, **options):
        array = adopt(shared, **options)
        addresses.append((_address(shared), array.unsafe_buffer_pointer()))
        return array

    monkeypatch.setattr(jax.numpy, "from_dlpack", watched)
    second = jax.devices()[1]
    with jax.enable_x64(True):
        line = jax.device_put(LINE, second)
        picks = bevops.farthest_point_sample(line, 3)
    assert (picks.tolist(), picks.device) == ([0, 4, 3], second)
    # The points with a batch axis, the picks with one, and the picks without.
    memory = [line.unsafe_buffer_pointer(), *[picks.unsafe_buffer_pointer()] * 2]
    assert addresses == list(zip(memory, memory, strict=True))
    assert bevops.farthest_point_sample(line, 3).device == second


def test_jax_computes_with_a_channels_last_result(jax):
    image, grid = torch.rand(2, 4, 5, 3).permute(0, 3, 1, 2), torch.rand(2, 2, 3, 2)
    result = bevops.grid_sample(*map(jax.numpy.from_dlpack, (image, grid)))
    assert torch.from_dlpack(result).stride(1) == 1
    assert_all_close(
        result + 1, torch.nn.functional.grid_sample(image, grid, align_corners=False) + 1
    )


def test_jax_narrows_no_result_in_silence(jax):
    with jax.enable_x64(True):
        large, reals, index = (jax.device_put(np.full(2, number)) for number in (2**30, 1.0, 0))
        assert bevops.scatter(large, index).tolist() == [2**31]
    assert bevops.scatter(large, index, "max").tolist() == [2**30]
    with pytest.raises(OverflowError, match=r"^scatter: .* does not fit int32.*jax_enable_x64"):
        bevops.scatter(large, index)
    with pytest.raises(TypeError, match=r"^scatter: the result is float64.*jax_enable_x64"):
        bevops.scatter(reals, index)


def test_a_tracer_is_refused_and_a_callback_works(jax):
    line = jax.device_put(LINE)

    def sums(values):
        return bevops.segment(values, [0, 2, 5])

    for function, argument in [
        (jax.jit(sums), "segment: values"),
        (jax.grad(sums), "segment: values"),
        (jax.jit(lambda x: bevops.knn(line, x, 1)), "knn: y"),
        (jax.jit(lambda x: bevops.farthest_point_sample(x, 1)), "farthest_point_sample: points"),
    ]:
        with pytest.raises(TypeError, match=f"^{argument} must be an array with data.*callback"):
            function(line)
    result = jax.ShapeDtypeStruct((2, 1), np.float32)
    assert jax.jit(lambda x: jax.pure_callback(sums, result, x))(line).tolist() == [[1], [16]]


def test_jax_arrays_that_cannot_serve_are_refused(jax):
    boxes, out = jax.device_put(np.ones((2, 5), np.float32)), jax.device_put(np.eye(2, dtype="f4"))
    with pytest.raises(ValueError, match=r"^boxes_overlap_bev: out must be writeable.* immutable"):
        bevops.boxes_overlap_bev(boxes, boxes, out=out)
    assert out.tolist() == [[1, 0], [0, 1]]
    halves = jax.NamedSharding(jax.sharding.Mesh(jax.devices(), "x"), jax.P("x"))
    with pytest.raises(
        ValueError, match=r"boxes_b must be an array that DLPack can share.*sharded"
    ):
        bevops.boxes_overlap_bev(boxes, jax.device_put(np.ones((2, 5), np.float32), halves))
    with pytest.raises(TypeError, match=r"boxes_b must be float.*, got .*uint8"):
        bevops.boxes_overlap_bev(boxes, jax.device_put(np.ones((2, 5), np.uint8)))


def test_only_metadata_may_be_of_another_kind(jax, strict):
    line = jax.device_put(LINE)
    for convert in (list, np.array, torch.tensor, strict.asarray):
        assert bevops.segment(line, convert([0, 2, 5])).tolist() == [[1], [16]]
    for other in (LINE, torch.from_numpy(LINE), strict.asarray(LINE), LINE.tolist()):
        with pytest.raises(TypeError, match=r"^knn: y must be an array of jax\.numpy like x, got"):
            bevops.knn(line, other, 1)
        with pytest.raises(TypeError, match=r"^knn: . must be (a NumPy|a dense|an array of)"):
            bevops.knn(other, line, 1)


@pytest.mark.parametrize("library", ["jax", "strict"])
def test_functions_that_work_on_their_arguments(library, request):
    module = request.getfixturevalue(library)
    array = getattr(module, "device_put", None) or module.asarray

    def values(result):
        return np.from_dlpack(result).tolist()

    assert values(bevops.farthest_point_sample(array(LINE), 3)) == [0, 4, 3]
    image, boxes = array(np.float32([[[[1]]], [[[2]]]])), [array(np.float32([[0, 0, 1, 1]]))] * 2
    assert values(bevops.roi_align(image, boxes, array(np.int32([1])))) == [[[[1]]], [[[2]]]]
    ranks = bevops.sort_bev_ranks(None, array(np.int32([7, 8, 9])), array(np.int32([5, 3, 5])))
    assert list(map(values, ranks[1:])) == [[8, 7, 9], [3, 5, 5]]
    grid = array(np.float32([1, 1, 1])), array(np.float32([0, 0, 0, 4, 4, 1]))
    assert values(bevops.voxel_coords(array(np.float32([[2.5, 1, 0]])), *grid)) == [[0, 1, 2]]


def test_out_may_have_the_other_memory_format(strict):
    image, grid = torch.rand(2, 3, 4, 5), torch.rand(2, 2, 3, 2)
    out = strict.permute_dims(strict.zeros((2, 2, 3, 3), dtype=strict.float32), (0, 3, 1, 2))
    bevops.grid_sample(strict.asarray(image.numpy()), strict.asarray(grid.numpy()), out=out)
    assert_all_close(out, torch.nn.functional.grid_sample(image, grid, align_corners=False))


class Small:
    """Like CuPy's array, it has no `__array_namespace__`, and its module has `from_dlpack`."""

    __module__ = "small_library.core"

    def __init__(self, array, device=(1, 0)):
        self.array, self.place, self.requests = array, device, []

    def __dlpack_device__(self):
        return self.place

    def __dlpack__(self, **options):
        self.requests.append(options)
        return self.array.__dlpack__(max_version=options["max_version"])


class Older(Small):
    def __dlpack__(self, stream=None):
        return self.array.__dlpack__()


@pytest.fixture
def small_library(monkeypatch):
    library = types.ModuleType("small_library")
    library.from_dlpack = lambda shared: Small(np.from_dlpack(shared))
    monkeypatch.setitem(sys.modules, library.__name__, library)
    monkeypatch.setattr(bevops._dlpack, "_LIBRARIES", {})
    return library


@pytest.mark.parametrize("kind", [Small, Older])
def test_both_kinds_of_capsule_are_read_and_released(kind, small_library):
    values = LINE[::-1].copy()[::-1]
    alive = weakref.ref(values)
    assert bevops.segment(kind(values), [0, 2, 5]).array.tolist() == [[1], [16]]
    with pytest.raises(ValueError, match="ptr"):
        bevops.segment(kind(values), [0, 9])
    del values
    assert alive() is None


def test_an_input_is_read_where_it_lies(small_library):
    """A copy of this one would take 4 TiB."""
    huge = Small(np.broadcast_to(np.float32(3), (2**20, 2**20)))
    assert (bevops.sparse_pool(huge, Small(np.int32([[5]]))).array == 3).all()


def test_out_must_say_that_it_is_writeable(small_library):
    for out in (Older(np.ones((1, 1), np.float32)), Small(np.broadcast_to(LINE[0], (1, 1)))):
        with pytest.raises(ValueError, match=r"^segment: out must be writeable"):
            bevops.segment(Small(LINE), [0, 5], out=out)


def test_a_cuda_array_is_asked_for_on_the_default_stream(small_library):
    """Only the device is pretended. The capsules are of host memory."""
    on_cpu, on_cuda = Small(LINE), Small(LINE, device=(2, 0))
    bevops.knn(on_cpu, on_cuda, 1)
    assert [each.requests[0]["stream"] for each in (on_cpu, on_cuda)] == [None, 1]


@pytest.mark.parametrize(
    ("offset", "number", "message"),
    [(0, 2, "give .* DLPack 1 or earlier, got version 2"), (40, 10, "be on the CPU or a CUDA")],
    ids=["a later major version", "a ROCm device"],
)
def test_a_capsule_that_cannot_be_read_is_refused(offset, number, message, small_library):
    pointer_in = ctypes.PYFUNCTYPE(ctypes.c_void_p, ctypes.py_object, ctypes.c_char_p)(
        ("PyCapsule_GetPointer", ctypes.pythonapi)
    )

    class Altered(Small):
        def __dlpack__(self, **options):
            capsule = super().__dlpack__(**options)
            field = pointer_in(capsule, b"dltensor_versioned") + offset
            ctypes.c_uint32.from_address(field).value = number
            return capsule

    with pytest.raises(ValueError, match=f"^knn: x must {message}"):
        bevops.knn(Altered(LINE), Small(LINE), 1)


def test_a_library_that_cannot_make_results_is_refused(small_library):
    del small_library.from_dlpack
    with pytest.raises(TypeError, match=r"^knn: x must be of a library that has from_dlpack"):
        bevops.knn(Small(LINE), Small(LINE), 1)
