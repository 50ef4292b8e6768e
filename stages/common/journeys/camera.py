"""One camera's videos, end to end. A track that runs into the next file is one object."""

import os
from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from itertools import groupby
from pathlib import Path

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
from natsort import natsorted

from schemas.artifact import Artifact
from schemas.errors import RmotError
from schemas.files import folders_with
from stages.common.boxes import Array
from stages.common.site import Site, site_of
from stages.common.wall_clock import Clock, clock_of

KINDS = ("tracks", "scores", "calibrated")
_TRACKS = "tracks.parquet"
_SEAM = 2.0
"""Seconds by which the clocks of two files that follow each other may differ: names round them."""
_APART = 1000.0
"""Seconds that are put between files that do not follow each other."""


@dataclass(frozen=True)
class Part:
    """One video."""

    artifact: Artifact
    clock: Clock | None
    extent: tuple[float, float]
    """The seconds at which what was looked at begins and ends."""
    offset: float = 0
    """Where its time 0 is on a line with no seams, on which journeys are followed."""
    start: float = 0
    """Where its time 0 is, after the first video's: by their clocks, or else end to end."""
    follows: bool = False


@dataclass(frozen=True)
class Camera:
    name: str | None
    """The folder of its footage. None for an artifact on its own."""
    parts: Sequence[Part]
    site: Site

    @cached_property
    def queries(self) -> list[str | None]:
        artifact = self.parts[0].artifact
        if "query" not in artifact.schema.names:
            return [None]
        asked = artifact.facts.get("queries")
        return [*asked] if asked else pc.unique(artifact.read(["query"])["query"]).to_pylist()

    @cached_property
    def _beginnings(self) -> Array:
        return np.array([part.offset + part.extent[0] - 1e-6 for part in self.parts[1:]])

    def part_at(self, time: float) -> int:
        return int(self._beginnings.searchsorted(time, "right"))


def cameras_of(input: Path, site: Site | None) -> list[Camera]:
    """Of an artifact, or of a folder of runs: there, one for each folder of footage."""
    if not input.is_dir():
        return [_camera(None, [Artifact.open(input, *KINDS)], site)]
    artifacts = [Artifact.open(run / _TRACKS, "tracks") for run in folders_with(input, _TRACKS)]
    if not artifacts:
        raise RmotError(f"{input} has no tracks. Give a folder that `rmot run` wrote.")
    if site:
        site.check_videos(len(artifacts))

    def folder(artifact: Artifact) -> str:
        return relative_name((artifact.source.path or artifact.path).parent, input)

    groups = groupby(sorted(artifacts, key=folder), folder)
    return [_camera(name, list(own), site) for name, own in groups]


def relative_name(path: Path, runs: Path) -> str:
    """As text, even if its bytes are not UTF-8."""
    return os.fsencode(os.path.relpath(path, runs.resolve())).decode(errors="replace")


def _camera(name: str | None, artifacts: list[Artifact], given: Site | None) -> Camera:
    artifacts = natsorted(artifacts, lambda artifact: str(artifact.source.path or artifact.path))
    sites = [site_of(artifact, given) for artifact in artifacts]
    parts = [Part(a, clock_of(a, s), _extent(a)) for a, s in zip(artifacts, sites, strict=True)]
    clocks = [part.clock.seconds for part in parts if part.clock]
    if timed := len(clocks) == len(parts):
        order = np.argsort(clocks, kind="stable")
        parts = [replace(parts[n], start=clocks[n] - min(clocks)) for n in order]
    placed = parts[:1]
    for part in parts[1:]:
        last = placed[-1]
        length = last.extent[1] - part.extent[0]
        start = part.start if timed else last.start + length
        follows = abs(start - last.start - length) <= _SEAM
        offset = last.offset + length + _APART * (not follows)
        placed.append(replace(part, offset=offset, start=start, follows=follows))
    return Camera(name, placed, next(filter(None, sites), Site()))


def _extent(artifact: Artifact) -> tuple[float, float]:
    source, part = artifact.source, artifact.facts.get("frames")
    first, last = (part["start"], part["stop"]) if part else (0, source.frame_count or 0)
    start, end = first / source.rate, last / source.rate
    for chunk in artifact.chunks(["frame", "time"], 2**18):
        times = pc.fill_null(chunk["time"], pa.array(chunk["frame"].to_numpy() / source.rate))
        start = times.to_numpy().min(initial=start)
        end = np.max(times.to_numpy() + 1 / source.rate, initial=end)
    return round(start, 6), round(max(start, end), 6)
