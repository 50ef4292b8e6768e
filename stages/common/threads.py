"""Sharing work among threads, where NumPy, OpenCV or a model lets go of the interpreter."""

import os
import sys
from collections import deque
from collections.abc import Callable, Generator, Iterable, Iterator
from contextlib import closing, contextmanager, nullcontext
from contextvars import ContextVar, copy_context
from functools import cache, cached_property, partial
from queue import SimpleQueue
from threading import Event, Semaphore, Thread
from typing import Any, TypeVar

from threadpoolctl import ThreadpoolController

T = TypeVar("T")
R = TypeVar("R")

_sharers = ContextVar("sharers", default=1)
_END = object()


class lazy(cached_property[T]):
    """A `cached_property` without Python 3.11's lock, on which all instances take turns."""

    def __init__(self, function: Callable[[Any], T]) -> None:
        super().__init__(function)
        self.lock = nullcontext()


@cache
def usable_cores() -> int:
    """The logical cores that this process's affinity and its container's quota allow."""
    from loky import cpu_count

    return int(cpu_count())


def thread_limit() -> int:
    """How many threads a library may start; 0 leaves the choice to the library.

    `OMP_NUM_THREADS` is a list, whose first number is for the outermost level.
    """
    first = os.environ.get("OMP_NUM_THREADS", "").split(",")[0].strip()
    if first.isdecimal():
        return int(first)
    return usable_cores() if usable_cores() < (os.cpu_count() or 1) else 0


def cores() -> int:
    """How many cores the calling thread has to itself."""
    return max((thread_limit() or usable_cores()) // _sharers.get(), 1)


def sharers() -> int:
    """How many threads, the calling one among them, are sharing the cores."""
    return _sharers.get()


@contextmanager
def shared_by(count: int) -> Iterator[None]:
    """Say that so many threads share the cores. Threads that are started inside know it too."""
    token = _sharers.set(count)
    try:
        yield
    finally:
        _sharers.reset(token)


@contextmanager
def blas_alone() -> Iterator[None]:
    """Keep NumPy's products to the thread that asks. On small matrices, BLAS's own threads only
    spin, and their number changes the last digits of a sum."""
    with _thread_pools().limit(limits=1, user_api="blas"):
        yield


@cache
def _thread_pools() -> ThreadpoolController:
    """Found once: listing the libraries can deadlock with an import in another thread."""
    import numpy  # noqa: F401

    return ThreadpoolController()


@contextmanager
def opencv_alone() -> Iterator[None]:
    """Keep OpenCV to the thread that calls it. On busy cores, its own threads only spin."""
    import cv2

    before = cv2.getNumThreads()
    cv2.setNumThreads(0)
    try:
        yield
    finally:
        cv2.setNumThreads(before)


def side_by_side(streams: Iterable[Iterable[T]], count: int) -> Generator[T]:
    """Chain `count` streams that could each keep a core busy, and share the cores among them."""
    threads = max(min(cores(), count), 1)
    total = threads * sharers()

    def sharing(stream: Iterable[T]) -> Iterator[T]:
        _sharers.set(total)  # Each stream runs in a context of its own.
        yield from stream

    return chained(map(sharing, streams), threads, spare=threads)


def in_threads(function: Callable[[T], R], items: Iterable[T], threads: int = 2) -> Iterator[R]:
    """Like `map`, and only `threads` items ahead of the caller, who may stop at any time."""
    return chained((map(function, [item]) for item in items), threads)


def ahead(items: Iterable[T], most: int = 2) -> Generator[T]:
    """The same items, made in another thread, at most so many before they are wanted."""
    return chained([items], 1, most=most)


def chained(
    streams: Iterable[Iterable[T]], threads: int, *, spare: int = 1, most: int = 2**62
) -> Generator[T]:
    """Like `itertools.chain`, with `threads` of the streams running at once.

    When the caller stops, each stream stops at its next item.

    Args:
        spare: How many more streams may wait, finished, for a slow one before them.
        most: The most items that a stream may make before they are wanted.
    """
    started, running, is_stopped = deque[_Stream](), Semaphore(threads), Event()
    with blas_alone() if threads > 1 else nullcontext():
        try:
            for stream in streams:
                started.append(_Stream(stream, running, most, is_stopped))
                if len(started) >= threads + spare:
                    yield from started[0]
                    started.popleft()
            for each in started:
                yield from each
        finally:
            is_stopped.set()
            for each in started:
                each.end()


class _Stream:
    """Its thread is a daemon: a caller that has failed may never ask for the rest."""

    def __init__(self, items: Iterable[Any], running: Semaphore, most: int, stop: Event) -> None:
        self._made, self._room = SimpleQueue[Any](), Semaphore(most)
        self._error: BaseException | None = None
        run = partial(copy_context().run, self._make, iter(items), running, stop)
        self._thread = Thread(target=run, daemon=True)
        self._thread.start()

    def _make(self, items: Iterator[Any], running: Semaphore, stop: Event) -> None:
        try:
            with running, closing(items) if isinstance(items, Generator) else nullcontext():
                while self._room.acquire() and not stop.is_set():
                    if (item := next(items, _END)) is _END:
                        break
                    self._made.put(item)
        except BaseException as error:
            self._error = error
        self._made.put(_END)

    def __iter__(self) -> Iterator[Any]:
        while (item := self._made.get()) is not _END:
            self._room.release()
            yield item
        if self._error:
            raise self._error

    def end(self) -> None:
        self._room.release()
        if not sys.is_finalizing():  # By then, daemons no longer run.
            self._thread.join()
