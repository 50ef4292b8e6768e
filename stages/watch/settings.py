"""What a user can choose about watching."""

from dataclasses import dataclass, field
from threading import Event

from schemas.errors import UsageError
from stages.pipeline import RunSettings
from stages.render import Whom


@dataclass(frozen=True)
class WatchSettings:
    run: RunSettings
    once: bool = False
    """Handle the files that are there, when they have stopped growing, and end."""
    exec: str | None = None
    """A program that is given each alert as JSON on its standard input."""
    webhook: str | None = field(default=None, repr=False)
    """A URL to which each alert is posted, or `env:VARIABLE`."""
    disk: int | None = None
    """The most bytes of recordings, results and alerts' pictures to keep."""
    segment: float | None = None
    """The seconds of new footage in a stream's segment while something moves."""
    blur: Whom | None = None
    """Whom to hide in alerts' pictures and clips."""
    stop: Event = field(default_factory=Event)
    """Set it, from another thread, to end the watch."""

    def __post_init__(self) -> None:
        if not self.run.refer.queries:
            raise UsageError('There is nothing to watch for. Give a sentence, as in -q "a person".')
        if self.segment is not None and not 1 <= self.segment <= 3600:
            raise UsageError(f"--segment is {self.segment:g} s. Give 1 s to 1 h.")
        if self.disk is not None and self.disk <= 0:
            raise UsageError("--disk leaves no room. Give a size like 500MB or 20GB.")
        if self.blur not in (None, "others", "people"):
            raise UsageError(f"--blur is {self.blur}. Give others or people.")
