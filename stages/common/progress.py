"""How stages report without printing: messages go to a logger, progress to an optional display."""

import logging
from collections.abc import Callable, Iterable, Iterator
from contextlib import AbstractContextManager, contextmanager, nullcontext
from typing import TypeVar

T = TypeVar("T")
Advance = Callable[[float], None]
Display = Callable[[str, float | None], AbstractContextManager[Advance]]

log = logging.getLogger("rmot")

_displays: list[Display] = []


def show_progress_on(display: Display) -> None:
    _displays[:] = [display]


def task(description: str, total: float | None) -> AbstractContextManager[Advance]:
    """Open a progress bar, and give the function that advances it."""
    return _displays[0](description, total) if _displays else nullcontext(lambda _: None)


@contextmanager
def as_part_of(advance: Advance, description: str, share: float) -> Iterator[list[float]]:
    """Show no other bar. The task of that description advances this one, by `share` in all."""
    displays, steps = _displays[:], list[float]()

    def display(name: str, total: float | None) -> AbstractContextManager[Advance]:
        def forward(amount: float) -> None:
            if name == description and total:
                steps.append(share * amount / total)
                advance(steps[-1])

        return nullcontext(forward)

    _displays[:] = [display]
    try:
        yield steps
    finally:
        _displays[:] = displays


def progress(items: Iterable[T], description: str, total: float | None) -> Iterator[T]:
    """Yield `items`, advancing a bar by one for each."""
    with task(description, total) as advance:
        for item in items:
            yield item
            advance(1)
