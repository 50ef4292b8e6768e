"""The geometry of a video's tracks, whatever the sentence. Each array has a row for each window."""

from functools import cached_property

import numpy as np

from stages.common.boxes import Array, centres
from stages.common.kinds import kind_of
from stages.common.tracks.description import Description
from stages.common.tracks.track_boxes import focal_length
from stages.common.tracks.windows import window_frames

_FIXED, _SHAKY = 0.004, 0.1
"""Focal lengths a second."""


class Scene:
    def __init__(self, description: Description) -> None:
        self.description, self.windows = description, description.windows
        self.motion, self.boxes, self.size = description.motion, description.boxes, description.size
        self.rate, self.focal = description.source.rate, focal_length(self.size)
        self.owners = self.windows.tracks
        """Each window's row among the tracks."""
        self.starts = np.flatnonzero(np.diff(self.owners, prepend=-1))
        """Each track's first window."""
        self.kinds = [kind_of(label) for label in description.labels]
        """What each track's label means."""
        self.across, self.down = (centres(self.boxes) / self.size).T
        """The box's centre, as a share of the picture's width and height."""
        self.slots = self.windows.firsts // window_frames(self.rate)
        """Windows of one slot are at one time."""

    def __len__(self) -> int:
        return len(self.windows)

    @cached_property
    def times(self) -> tuple[Array, Array]:
        """The seconds at which each window begins, and at which its last frame ends."""
        table, frames = self.description.window_table, (self.windows.firsts, self.windows.lasts)
        begin, end = (
            np.where(table[name].is_valid(), table[name].to_numpy(), numbers / self.rate)
            for name, numbers in zip(("from", "to"), frames, strict=True)
        )
        return begin, end + self.step / self.rate

    @property
    def step(self) -> int:
        part = self.description.facts.get("frames")
        return part["step"] if part else 1

    @cached_property
    def extent(self) -> tuple[float, float]:
        """The seconds at which the footage that was looked at begins and ends."""
        part, count = self.description.facts.get("frames"), self.description.source.frame_count
        start, stop = (part["start"], part["stop"]) if part else (0, count or 0)
        return start / self.rate, float(self.times[1].max(initial=stop / self.rate))

    @cached_property
    def lifetimes(self) -> tuple[Array, Array]:
        """The seconds at which each track begins and ends."""
        return self.times[0][self.starts], self.best(self.times[1])

    def of_kind(self, name: str) -> Array:
        return np.array([name in kind.ancestors for kind in self.kinds], bool)[self.owners]

    @cached_property
    def vehicles(self) -> Array:
        return self.of_kind("vehicle")

    @cached_property
    def heights(self) -> Array:
        """The usual height of each one's kind, in metres."""
        return np.array([kind.height for kind in self.kinds])[self.owners]

    @cached_property
    def mobile(self) -> Array:
        return np.array([kind.moves for kind in self.kinds], bool)[self.owners]

    @cached_property
    def in_traffic(self) -> Array:
        """Whether each is a vehicle seen from another, so that left and right mean lanes."""
        return self.vehicles & ((self.motion.ego_speed > 3).mean() > 0.05)

    @cached_property
    def shaky(self) -> Array:
        """From 0 to 1: how far the camera's own motion may have upset each measure."""
        flow = self.mean(self.motion.camera_flow).clip(_FIXED, _SHAKY)[self.owners]
        return np.log(flow / _FIXED) / np.log(_SHAKY / _FIXED)

    @cached_property
    def speed(self) -> Array:
        return np.linalg.norm(self.motion.velocity, axis=1)

    @cached_property
    def world(self) -> Array | None:
        """(x, y, z, map) from `rmot lift`: NaN where unknown, None if the tracks have none."""
        table, names = self.description.window_table, ("world_x", "world_y", "world_z", "map_id")
        if "map_id" not in table.column_names:
            return None
        return np.column_stack([table[name].to_numpy().astype(float) for name in names])

    def best(self, values: Array) -> Array:
        """For each track, the greatest of a value for each window."""
        return np.maximum.reduceat(values, self.starts)

    def total(self, values: Array) -> Array:
        return np.bincount(self.owners, values, len(self.starts))

    def mean(self, values: Array, weights: Array | None = None) -> Array:
        """For each track, the weighted mean; 0 where nothing has weight."""
        weights = np.ones(len(self)) if weights is None else weights
        return self.total(values * weights) / np.maximum(self.total(weights), 1e-9)

    def best_so_far(self, values: Array) -> Array:
        """The greatest value in each window's track up to that window. Values are within 100."""
        lift = 1000.0 * self.owners
        return np.maximum.accumulate(values.clip(-100, 100) + lift) - lift

    def best_to_come(self, values: Array) -> Array:
        lift = -1000.0 * self.owners
        return np.maximum.accumulate((values.clip(-100, 100) + lift)[::-1])[::-1] - lift

    def shifted(self, steps: int) -> Array:
        """The window so many later in each one's track, or its end."""
        last = np.append(self.starts[1:], len(self)) - 1
        return (np.arange(len(self)) + steps).clip(self.starts[self.owners], last[self.owners])
