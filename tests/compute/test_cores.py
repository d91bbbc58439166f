import time

from openveinnet.compute import cores


def blas_threads():
    return [library.num_threads for library in cores._blas()]


def inside(pause):
    with cores.small_matrices():
        time.sleep(pause)
        return blas_threads()


def test_blas_is_limited_for_all_threads_of_the_first_caller():
    with cores.small_matrices():
        assert all(set(found) <= {1} for found in cores.on_all_cores(inside, [0] * 8))


def test_blas_gets_its_threads_back_however_callers_overlap():
    before = blas_threads()
    cores.on_all_cores(inside, [0.005, 0.02, 0.001, 0.03])
    assert blas_threads() == before
