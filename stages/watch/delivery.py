"""Handing alerts over. Each stays in the journal until its sink has taken it."""

import json
import logging
import os
import shlex
import shutil
import subprocess
from collections.abc import Callable, Sequence
from pathlib import Path
from threading import Event, Thread

from schemas.errors import RmotError, UsageError
from schemas.files import lock_of, locked
from stages.addresses import Address
from stages.common.progress import log
from stages.watch.journal import Journal

Sink = Callable[[str], None]
"""Takes an alert as JSON, or raises `RmotError` with a cause that holds no secret."""
_PROGRAM_SECONDS, _WEBHOOK_SECONDS, _LONGEST_RETRY = 60.0, 10.0, 60.0
_FAILURES_IN_A_ROW, _TRIES_IN_TURN = 3, 10
"""So many failures end a round. An alert goes behind the others after every so many of its own."""


def file_sink(path: Path) -> Sink:
    """It adds a line, unless a killed `watch` did. A line that was cut short is taken away."""

    def append(alert: str) -> None:
        mark, whole = json.dumps({"id": json.loads(alert)["id"]})[:-1].encode(), 0
        with locked(lock_of(path), None), path.open("a+b") as file:
            file.seek(0)
            for line in filter(lambda line: line.endswith(b"\n"), file):
                if line.startswith(mark):
                    return
                whole += len(line)
            file.truncate(whole)
            file.write(f"{alert}\n".encode())
            file.flush()
            os.fsync(file.fileno())

    return append


def program_sink(program: str, environment: dict[str, str]) -> Sink:
    """It is given the alert on its standard input, and so never through a shell."""
    try:
        words = [program] if Path(program).is_file() else shlex.split(program)
    except ValueError:
        words = []
    if not (words and (file := shutil.which(words[0]) or shutil.which(f"./{words[0]}"))):
        raise UsageError("--exec names no program that can be run. Check its path and its mode.")

    def call(alert: str) -> None:
        try:
            subprocess.run(
                [file, *words[1:]],
                input=f"{alert}\n".encode(),
                env=environment,
                timeout=_PROGRAM_SECONDS,
                check=True,
            )
        except subprocess.CalledProcessError as error:
            raise RmotError(f"{words[0]} ended with code {error.returncode}") from None
        except (subprocess.TimeoutExpired, OSError) as error:
            raise RmotError(f"{words[0]} failed: {type(error).__name__}") from None

    return call


def webhook_sink(address: Address) -> Sink:
    import httpx

    logging.getLogger("httpx").setLevel(logging.WARNING)  # It would log each URL.

    def post(alert: str) -> None:
        headers = {"Content-Type": "application/json", "Idempotency-Key": json.loads(alert)["id"]}
        try:
            reply = httpx.post(
                address.url, content=alert, headers=headers, timeout=_WEBHOOK_SECONDS
            )
        except (httpx.HTTPError, httpx.InvalidURL) as error:
            raise RmotError(f"{address.name} failed: {type(error).__name__}") from None
        if not reply.is_success:
            raise RmotError(f"{address.name} answered {reply.status_code}")

    return post


class Courier(Thread):
    """One sink's own thread, so that a slow one holds up nothing else."""

    def __init__(self, journal: Journal, sources: Sequence[str], kind: str, sink: Sink) -> None:
        super().__init__(daemon=True)
        self.kind, self._journal, self._sources, self._sink = kind, journal, sources, sink
        self.wake, self._ending, self._fault = Event(), False, ""

    def run(self) -> None:
        pause = 0.0
        while not self._ending:
            self.wake.clear()
            pause = 0 if self.deliver() else min(2 * pause + 1, _LONGEST_RETRY)
            self.wake.wait(pause or None)

    def stop(self, *, wait: bool) -> None:
        self._ending = True
        self.wake.set()
        if self.is_alive():
            self.join(None if wait else 2)

    def deliver(self) -> bool:
        """Try the alerts that wait, oldest first. Say whether all were taken."""
        failures, is_done = 0, True
        try:
            for row, alert in self._journal.run(
                f"SELECT rowid, alert FROM outbox WHERE sink = ? AND source IN "
                f"({','.join('?' * len(self._sources))}) ORDER BY tries / {_TRIES_IN_TURN}, rowid",
                *(self.kind, *self._sources),
            ):
                is_taken = self._send(alert)
                change = "DELETE FROM outbox" if is_taken else "UPDATE outbox SET tries = tries + 1"
                self._journal.run(f"{change} WHERE rowid = ?", row)
                failures, is_done = 0 if is_taken else failures + 1, is_done and is_taken
                if failures == _FAILURES_IN_A_ROW:
                    break
        except RmotError:  # The journal has failed, or was closed. The main thread says so.
            return False
        return is_done

    def _send(self, alert: str) -> bool:
        try:
            self._sink(alert)
        except (RmotError, OSError) as error:
            if str(error) != self._fault:
                log.warning("An alert was not delivered, and will be sent again: %s.", error)
            self._fault = str(error)
            return False
        self._fault = ""
        return True
