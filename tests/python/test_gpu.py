"""Arrays of CuPy and PyTorch, through DLPack. These skip without those libraries."""

from types import SimpleNamespace

import numpy as np
import pytest

import plica

SOURCE = """
export fn double(x: f32[h, w]) -> (f32[h, w], f32) { (x * 2, sum(x)) }
export fn positive(x: i64[n]) -> i64[_] { filter(x, |v| v > 0) }
"""


@pytest.fixture(params=["cupy", "torch"])
def library(request):
    return pytest.importorskip(request.param)


@pytest.fixture
def program(library):
    try:
        return plica.compile(SOURCE, device="cuda")
    except RuntimeError as error:
        pytest.skip(str(error))


def upload(library, array):
    return library.asarray(array, device="cuda") if library.__name__ == "torch" else library.asarray(array)


def test_results_stay_on_the_device_and_outlive_their_owner(library, program):
    host = np.arange(6, dtype=np.float32).reshape(2, 3)
    doubled, total = program.double(upload(library, host).T)
    assert isinstance(doubled, plica.DeviceArray)
    assert (doubled.shape, total) == ((3, 2), 15)
    taken = library.from_dlpack(program.double(doubled)[0])
    program.double(doubled)
    assert taken.tolist() == (host.T * 4).tolist()


def test_a_result_reaches_the_host_and_other_libraries(library, program):
    host = np.arange(6, dtype=np.float32).reshape(2, 3)
    doubled = program.double(upload(library, host))[0]
    assert doubled.dtype == np.float32
    for copy in doubled.to_numpy(), np.asarray(doubled), np.from_dlpack(doubled, device="cpu"):
        np.testing.assert_array_equal(copy, host * 2, strict=True)
    with pytest.raises(BufferError, match="only as a copy"):
        np.from_dlpack(doubled, device="cpu", copy=False)
    described = SimpleNamespace(__cuda_array_interface__=doubled.__cuda_array_interface__)
    assert upload(library, described).tolist() == (host * 2).tolist()


def test_out_may_be_on_the_device(library, program):
    out = upload(library, np.zeros(4, dtype=np.int64))
    kept = program.positive(np.array([3, -1, 5]), out=out)
    assert library.from_dlpack(kept).tolist() == [3, 5]
    assert out.tolist() == [3, 5, 0, 0]


def test_host_arguments_give_host_results(program):
    assert program.positive(np.array([3, -1, 5])).tolist() == [3, 5]


def test_a_wrong_dtype_or_device_is_refused(library, program):
    with pytest.raises(TypeError, match="another dtype"):
        program.positive(upload(library, np.zeros(3)))
    with pytest.raises(RuntimeError, match="runs on the CPU"):
        plica.compile(SOURCE, device="cpu").positive(upload(library, np.zeros(3, dtype=np.int64)))


def test_an_unknown_device_is_refused():
    with pytest.raises(RuntimeError, match="must be cpu or cuda"):
        plica.compile(SOURCE, device="abacus")
