"""Keeping NumPy's threads out of the way of torch's and our own."""

from contextlib import ContextDecorator
from functools import cached_property
from threading import Lock

from threadpoolctl import ThreadpoolController


class OneBlasThread(ContextDecorator):
    """OpenBLAS's threads spin for a tenth of a second after a product, on cores that the next step needs.

    The limit holds for the whole process, so the last thread to leave is the one that lifts it.
    """

    def __init__(self) -> None:
        self.lock, self.inside = Lock(), 0

    @cached_property
    def libraries(self) -> ThreadpoolController:
        return ThreadpoolController().select(internal_api="openblas")

    def __enter__(self) -> None:
        with self.lock:
            if not self.inside:
                self.limit = self.libraries.limit(limits=1)
            self.inside += 1

    def __exit__(self, *_: object) -> None:
        with self.lock:
            self.inside -= 1
            if not self.inside:
                self.limit.restore_original_limits()


one_blas_thread = OneBlasThread()
