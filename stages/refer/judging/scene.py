"""Everything that is measured about the tracks, whatever the sentence."""

from functools import cached_property

import numpy as np

from stages.common.boxes import Array, centres
from stages.common.tracks.windows import window_frames
from stages.refer.base import Tracks
from stages.refer.judging.looks import Looks
from stages.refer.language.nouns import noun
from stages.refer.motion import measure_motion


class Scene:
    """Each array has a row for each window. Making one looks at all the pixels ever needed."""

    def __init__(self, tracks: Tracks) -> None:
        self.tracks, self.windows = tracks, tracks.windows
        self.looks = Looks(tracks)
        self.motion = measure_motion(tracks)
        self.boxes = tracks.window_boxes
        self.across, self.down = (centres(self.boxes) / tracks.size).T
        """The box's centre, as a share of the picture's width and height."""
        self.slots = self.windows.firsts // window_frames(tracks.source.rate)
        """Windows of one slot are at one time."""

    @cached_property
    def vehicles(self) -> Array:
        vehicles = np.zeros(len(self.windows), bool)
        for label, windows in self.looks.labels.items():
            vehicles[windows] = bool(noun(label).kinds & noun("vehicle").kinds)
        return vehicles

    @cached_property
    def in_traffic(self) -> Array:
        """Whether each is a vehicle seen from another, so that left and right mean lanes."""
        return self.vehicles & (self.motion.ego_speed.max() > 3)

    @cached_property
    def speed(self) -> Array:
        return np.linalg.norm(self.motion.velocity, axis=1)

    @cached_property
    def world(self) -> Array | None:
        """(x, y, z, map) from `rmot lift`: NaN where unknown, None if the tracks have none."""
        table = self.tracks.table
        if "map_id" not in table.schema.names:
            return None
        places = np.column_stack(
            [table[name].to_numpy().astype(float) for name in ("x", "y", "z", "map_id")]
        )
        known = ~np.isnan(places).any(1)
        world = np.full((len(self.windows), 4), np.nan)
        world[self.tracks.window_of[known]] = places[known]
        return world

    @cached_property
    def course(self) -> tuple[Array, Array]:
        """The cosine of each heading with straight away from the camera, and how sure that is."""
        onward, across = self.motion.onward, self.motion.velocity[:, 0]
        sure = (self.motion.pace - 1).clip(0, 1)
        return onward / np.maximum(np.hypot(onward, across), 1e-9), sure

    @cached_property
    def usual_course(self) -> tuple[Array, Array]:
        """The same, over the life of each window's track."""
        (cosine, sure), owners = self.course, self.tracks.owners
        trust = (3 * self.tracks.by_track(sure) / np.maximum(self.lengths, 1)).clip(0, 1)
        return self.track_mean(cosine, sure)[owners], trust[owners]

    @cached_property
    def lengths(self) -> Array:
        """How many windows each of the video's tracks has."""
        return self.tracks.by_track(np.ones(len(self.windows)))

    def track_mean(self, values: Array, weights: Array) -> Array:
        """The weighted mean for each of the video's tracks; 0 where nothing has weight."""
        by_track = self.tracks.by_track
        return by_track(values * weights) / np.maximum(by_track(weights), 1e-9)
