from openveinnet import cores


def test_blas_gets_its_threads_back_when_the_last_user_leaves():
    blas = cores._blas()

    def threads():
        return {library["num_threads"] for library in blas.info()}

    def inside(_):
        with cores.small_matrices():
            return threads()

    with blas.limit(limits=2):
        before = threads()
        assert all(found <= {1} for found in cores.on_all_cores(inside, range(50)))
        assert threads() == before
