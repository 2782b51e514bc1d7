import ctypes
import gc
import subprocess
import sys
import time
import weakref
from concurrent.futures import ThreadPoolExecutor
from types import SimpleNamespace

import numpy as np
import pytest

import warpsmith
from warpsmith import Dispatcher, InputError, KernelConfig, Registry, UnsupportedError

DEVICES = [None, pytest.param("cuda", marks=pytest.mark.gpu)]


def integers(rows, columns, dtype=np.float32):
    """Small enough that every type holds them, and their products' sums, exactly."""
    return np.random.default_rng(rows).integers(-2, 3, (rows, columns)).astype(dtype)


class Foreign:
    """An array of another library, which offers nothing but DLPack."""

    def __init__(self, array):
        self.__dlpack__ = array.__dlpack__
        self.__dlpack_device__ = array.__dlpack_device__


@pytest.fixture(scope="module")
def f32():
    return Dispatcher(KernelConfig("fp32"))


@pytest.mark.parametrize("device", DEVICES)
@pytest.mark.parametrize(
    ("dtype", "returned"),
    [("fp32", np.float32), ("fp16", np.float16), ("bf16", np.float32), ("fp8", np.float32), ("i8", np.int32)],
)
def test_arrays_of_any_real_type_are_converted_by_value(device, dtype, returned):
    dispatcher = Dispatcher(KernelConfig(dtype), device=device)
    for given in np.float16, np.float32, np.float64, np.int8, np.int64, ">f4":
        a, b = integers(37, 19, given), integers(19, 50, given)
        result = dispatcher.run(a, b, 37, 50, 19)
        assert result.output.dtype == returned
        np.testing.assert_array_equal(result.output, integers(37, 19) @ integers(19, 50))
    assert result.tflops == pytest.approx(2 * 37 * 50 * 19 / result.time_ms / 1e9)


def test_bf16_inputs_are_rounded_to_nearest():
    result = Dispatcher(KernelConfig("bf16")).run([[1 + 2**-8], [1 + 2**-8 + 2**-40]], [[1]])
    assert result.output.tolist() == [[1], [1 + 2**-7]]


@pytest.mark.parametrize("wrap", [np.asarray, Foreign])
def test_views_are_read_through_their_strides(f32, wrap):
    base = integers(40, 40)
    a, b = base[::-2, 3:20], base.T[:17, ::3]
    np.testing.assert_array_equal(f32.run(wrap(a), wrap(b)).output, a @ b)


def test_read_only_and_broadcast_arrays_are_taken(f32):
    a = np.broadcast_to(integers(1, 6), (5, 6))
    np.testing.assert_array_equal(f32.run(a, a.T).output, a @ a.T)


def test_transposed_operands_have_the_stored_shapes():
    a, b = integers(7, 20), integers(9, 7)
    result = Dispatcher(KernelConfig("fp32", trans_a=True, trans_b=True)).run(a, b)
    np.testing.assert_array_equal(result.output, a.T @ b.T)


def test_an_output_outlives_its_dispatcher():
    a = integers(8, 8)
    output = Dispatcher(KernelConfig("fp32")).run(a, a).output
    gc.collect()
    output += 1
    np.testing.assert_array_equal(output, a @ a + 1)


def test_the_time_is_in_milliseconds_and_grows_with_the_work(f32):
    small, large = integers(16, 16), integers(1024, 1024)
    start = time.perf_counter()
    time_ms = f32.run(large, large).time_ms
    assert time_ms < 1e3 * (time.perf_counter() - start)
    assert 0 < min(f32.run(small, small).time_ms for _ in range(5)) < time_ms


@pytest.mark.parametrize("device", DEVICES)
def test_threads_share_a_dispatcher(device):
    dispatcher = Dispatcher(KernelConfig("fp32"), device=device)
    inputs = [integers(side, side) for side in range(20, 36)]
    with ThreadPoolExecutor(4) as pool:
        for a, result in zip(inputs, pool.map(dispatcher.run, inputs, inputs), strict=True):
            np.testing.assert_array_equal(result.output, a @ a)


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        ((np.ones((4, 3)), np.ones((4, 5))), "B is 4 x 5, but this product needs 3 x 5"),
        ((np.ones((4, 3)), np.ones((3, 5)), 8, 5, 3), "A is 4 x 3, but this product needs 8 x 3"),
        ((np.ones(4), np.ones((4, 5))), "A has 1 dimensions"),
        ((np.ones((2, 2)), np.ones((2, 2), complex)), "B holds complex128"),
        (("text", np.ones((2, 2))), "A holds <U4"),
        ((Foreign(np.ones((2, 2), np.complex64)), np.ones((2, 2))), "A holds complex64"),
        (([[1, 1e300]], np.ones((2, 2))), r"A\[0, 1\] is 1e\+300, which f32 cannot hold"),
    ],
)
def test_bad_operands_are_refused(f32, arguments, message):
    with pytest.raises(InputError, match=message):
        f32.run(*arguments)


@pytest.mark.parametrize(
    ("place", "message"), [(2, "A is on cuda:0, but the dispatcher is on opencl"), (10, "neither")]
)
def test_memory_on_another_device_is_not_read(place, message):
    capsule = np.ones((2, 2), np.float32).__dlpack__()
    address = ctypes.PYFUNCTYPE(ctypes.c_void_p, ctypes.py_object, ctypes.c_char_p)(
        ("PyCapsule_GetPointer", ctypes.pythonapi)
    )(capsule, b"dltensor")
    # A DLTensor's device type follows its data pointer. 2 is CUDA, and 10 is ROCm.
    ctypes.c_int32.from_address(address + 8).value = place
    array = SimpleNamespace(__dlpack__=lambda: capsule, __dlpack_device__=lambda: (place, 0))
    with pytest.raises(warpsmith.Error, match=message):
        Dispatcher(KernelConfig("fp32"), device="opencl").run(array, np.ones((2, 2)))


def test_sizes_without_a_kernel_are_unsupported(f32):
    assert f32.is_supported(1, 1000, 33)
    assert not f32.is_supported(-1, 4, 4)
    assert not f32.is_supported(0, 4, 4)
    with pytest.raises(warpsmith.Error):
        f32.run(np.ones((0, 4)), np.ones((4, 4)))


def test_a_named_kernel_is_the_one_that_runs(f32):
    a = integers(64, 64)
    assert f32.run(a, a).kernel_name != "tiled_64x64x8"
    result = Dispatcher(KernelConfig("fp32", name="tiled_64x64x8")).run(a, a)
    assert result.kernel_name == "tiled_64x64x8"
    np.testing.assert_array_equal(result.output, a @ a)


def test_a_registry_reports_each_configuration_in_order(capsys):
    config = KernelConfig("fp32", pipeline="mem", scheduler="interwave", gfx_arch=warpsmith.detect_gpu_arch())
    registry = Registry(name="mine")
    registry.register_kernel(config)
    config.gfx_arch = "gfx942"
    registry.register_kernel(config)
    registry.register_kernel(KernelConfig(pipeline="compv9"))
    registry.register_kernel(KernelConfig("fp33"))

    good, *bad = registry.build(verbose=True)
    assert (good.success, good.error) == (True, "")
    assert good.dispatcher.run([[2]], [[3]]).output == 6
    for built, reason in zip(bad, ["gfx942", "choose from mem, compv3, compv4", "not a type"], strict=True):
        assert (built.success, built.dispatcher) == (False, None)
        assert reason in built.error
    assert len(capsys.readouterr().out.splitlines()) == 4


def test_an_array_that_claims_a_gpu_is_not_converted(f32):
    values = np.ones((2, 2), np.uint16)
    array = SimpleNamespace(__dlpack__=lambda **_: values.__dlpack__(), __dlpack_device__=lambda: (2, 0))
    with pytest.raises(InputError, match="A's elements are not floats"):
        f32.run(array, np.ones((2, 2)))


def test_one_configuration_is_set_up_and_cleaned_up_as_in_composable_kernel():
    setup = warpsmith.setup_gemm_dispatcher(KernelConfig("fp32"), registry_name="one", verbose=False)
    assert setup.dispatcher.run([[2]], [[3]]).output == 6
    setup.dispatcher.cycle = setup
    dispatcher = weakref.ref(setup.dispatcher)
    del setup
    warpsmith.cleanup_gemm()
    assert dispatcher() is None
    assert "not a type" in warpsmith.setup_gemm_dispatcher(KernelConfig("fp33")).error


def test_a_dispatcher_raises_what_a_registry_reports():
    with pytest.raises(UnsupportedError, match="gfx942"):
        Dispatcher(KernelConfig(gfx_arch="gfx942"))
    with pytest.raises(InputError, match="not a scheduler"):
        Dispatcher(KernelConfig(scheduler="default"))
    with pytest.raises(TypeError, match="dtype_a: str"):
        Dispatcher(KernelConfig(np.float32))
    with pytest.raises(warpsmith.MissingError, match="opencl:99"):
        Registry().build(device="opencl:99")


@pytest.mark.parametrize("device", DEVICES)
@pytest.mark.parametrize("dtype", ["fp16", "bf16", "fp32"])
def test_the_example(examples, dtype, device):
    """It takes the best device there is."""
    command = [sys.executable, examples / "python/time_gemm.py", "--dtype", dtype, "96", "257"]
    printed = subprocess.check_output(command, text=True)
    assert printed.count("TFLOP/s") == 2
    assert device is None or ("fma_" if dtype == "fp32" else "mma_") in printed


@pytest.mark.gpu
class TestMemoryOnTheGpu:
    @pytest.fixture
    def torch(self):
        return pytest.importorskip("torch")

    def test_is_read_in_place_and_the_product_stays_there(self, torch):
        whole = torch.tensor(integers(200, 200), dtype=torch.bfloat16, device="cuda")
        dispatcher = Dispatcher(KernelConfig("bf16"))
        for a in whole[:128, :64], whole[1:129, 1:65]:
            b = whole[:64, :96]
            for second in b, b.cpu():
                product = torch.from_dlpack(dispatcher.run(a, second).output)
                assert product.is_cuda and torch.equal(product, a @ b)

    def test_waits_for_the_stream_that_writes_it(self, torch):
        dispatcher = Dispatcher(KernelConfig("fp16"))
        a = torch.zeros(64, 64, dtype=torch.float16, device="cuda")
        dispatcher.run(a, a)
        with torch.cuda.stream(torch.cuda.Stream()):
            torch.cuda._sleep(200_000_000)
            output = dispatcher.run(a.fill_(1), a).output
        assert torch.from_dlpack(output).eq(64).all()

    def test_is_refused_where_it_would_need_a_copy(self, torch):
        a = torch.ones(8, 8, device="cuda")
        with pytest.raises(InputError, match="convert it to f16"):
            Dispatcher(KernelConfig("fp16")).run(a, a)
        with pytest.raises(InputError, match="trans_b"):
            Dispatcher(KernelConfig("fp32")).run(a, a.T)
