"""Sharing work among threads, where NumPy or OpenCV lets go of the interpreter for much of it."""

from collections import deque
from collections.abc import Callable, Iterable, Iterator
from concurrent.futures import Future, ThreadPoolExecutor
from contextvars import copy_context
from typing import TypeVar

from threadpoolctl import threadpool_limits

T = TypeVar("T")
R = TypeVar("R")
_THREADS = 2


def in_threads(function: Callable[[T], R], items: Iterable[T]) -> Iterator[R]:
    """Like `map`, and only a few items ahead of the caller, who may stop at any time."""
    coming = deque[Future[R]]()
    # On such small products, BLAS's own threads only spin.
    with threadpool_limits(1, "blas"), ThreadPoolExecutor(_THREADS) as pool:
        for item in items:
            coming.append(pool.submit(copy_context().run, function, item))
            if len(coming) > _THREADS:
                yield coming.popleft().result()
        yield from (future.result() for future in coming)
