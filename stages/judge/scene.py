"""The geometry of a video's tracks, whatever the sentence. Each array has a row for each window."""

from collections.abc import Callable
from functools import cached_property

import numpy as np

from stages.common.boxes import Array, areas
from stages.description.description import Description
from stages.description.motion import Motion
from stages.description.track_boxes import focal_length
from stages.description.windows import window_frames
from stages.kinds import Kind, kind_of

_FIXED, _SHAKY = 0.004, 0.1
"""The background's speed, in focal lengths a second, for a fixed camera and a very shaky one."""
_PLACED = 4
"""The windows in which a track must have a place in 3D to count as surely there."""


class Scene:
    def __init__(self, description: Description) -> None:
        self.description, self.windows = description, description.windows
        self.boxes, self.size = description.boxes, description.size
        self.rate, self.focal = description.source.rate, focal_length(self.size)
        self.owners = self.windows.tracks
        """Each window's row among the tracks."""
        self.starts = np.flatnonzero(np.diff(self.owners, prepend=-1))
        """Each track's first window."""
        labels = description.tracks["label"].combine_chunks().dictionary_encode("encode")
        self._labels = [(label, kind_of(label)) for label in labels.dictionary.to_pylist()]
        self._label_of = labels.indices.to_numpy()
        self.kinds = self.by_label(lambda _, kind: kind, object)
        """What each track's label means."""
        x1, y1, x2, y2 = self.boxes.T
        self.across, self.down = (x1 + x2) / (2 * self.size[0]), (y1 + y2) / (2 * self.size[1])
        """The box's centre, as a share of the picture's width and height."""
        self.sides = np.sqrt(areas(self.boxes) / self.size.prod())
        """The square root of the box's share of the picture's area."""
        self.slots = self.windows.firsts // window_frames(self.rate)
        """Windows of one slot are at one time."""

    def __len__(self) -> int:
        return len(self.windows)

    @property
    def motion(self) -> Motion:
        return self.description.motion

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
    def lifetimes(self) -> Array:
        """(tracks, 2): the seconds at which each begins and ends."""
        return np.column_stack([self.times[0][self.starts], self.best(self.times[1])])

    @cached_property
    def solidity(self) -> Array:
        """(tracks, 3): its score, length and size, which tell a thing from a false detection."""
        scores = self.mean(np.nan_to_num(self.description.window_table["score"].to_numpy(), nan=1))
        if self.world is not None:  # What many views put in one place is there, however faint.
            placed = self.total(np.isfinite(self.world[:, 0])) >= _PLACED
            scores = np.where(placed, scores.clip(0.85), scores)
        # In footage of under a second, no track could have lasted longer.
        seconds = np.diff(self.lifetimes) / np.clip(np.ptp(self.extent), 0.1, 1)
        return np.column_stack(
            [
                4 * (scores.clip(0, 1) - 0.9) * ("vocabulary" in self.description.facts),
                np.log(seconds.clip(0.1, 3) / 3),
                np.log(self.best(self.sides).clip(0.02, 0.4) / 0.15),
            ]
        )

    @cached_property
    def salience(self) -> Array:
        """For each track, the log of its size times its time in view: people ask for such."""
        windows = max(np.ptp(self.extent) * self.rate / window_frames(self.rate), 1)
        return np.log(self.total(self.sides) / windows + 0.002)

    def by_label(self, value: Callable[[str | None, Kind], object], dtype: type = bool) -> Array:
        """For each track, a function of its label and what that means."""
        return np.array([value(*each) for each in self._labels], dtype)[self._label_of]

    def of_kind(self, name: str) -> Array:
        return self.by_label(lambda _, kind: name in kind.ancestors)[self.owners]

    @cached_property
    def vehicles(self) -> Array:
        return self.of_kind("vehicle")

    @cached_property
    def heights(self) -> Array:
        """The usual height of each one's kind, in metres."""
        return self.by_label(lambda _, kind: kind.height, float)[self.owners]

    @cached_property
    def mobile(self) -> Array:
        return self.by_label(lambda _, kind: kind.moves)[self.owners]

    @cached_property
    def in_traffic(self) -> Array:
        """Whether each is a vehicle seen from another, so that left and right mean lanes."""
        return self.vehicles & ((self.motion.ego_speed > 3).mean() > 0.05)

    @cached_property
    def camera_shake(self) -> Array:
        """From 0 to 1: how far the camera's own motion may have upset each measure."""
        flow = self.mean(self.motion.camera_flow).clip(_FIXED, _SHAKY)[self.owners]
        return np.log(flow / _FIXED) / np.log(_SHAKY / _FIXED)

    @cached_property
    def is_fixed(self) -> bool:
        """Whether the camera seems to stand still."""
        return bool(np.mean(self.camera_shake) < 0.1 and not (self.motion.ego_speed > 0).any())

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
        return np.add.reduceat(values, self.starts, dtype=float)

    def mean(self, values: Array, weights: Array | None = None) -> Array:
        """For each track, the weighted mean; 0 where nothing has weight."""
        if weights is None:
            return self.total(values) / np.diff(self.starts, append=len(self))
        return self.total(values * weights) / np.maximum(self.total(weights), 1e-9)

    def best_so_far(self, values: Array) -> Array:
        """The greatest value in each window's track up to that window. Values are within 100."""
        lift = 1000.0 * self.owners
        return np.maximum.accumulate(values.clip(-100, 100) + lift) - lift

    def best_to_come(self, values: Array) -> Array:
        lift = -1000.0 * self.owners
        return np.maximum.accumulate((values.clip(-100, 100) + lift)[::-1])[::-1] - lift

    def shifted(self, steps: int) -> Array:
        """For each window, the one that is `steps` later in its track, or the track's end."""
        last = np.append(self.starts[1:], len(self)) - 1
        return (np.arange(len(self)) + steps).clip(self.starts[self.owners], last[self.owners])
