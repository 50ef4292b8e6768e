"""What each track looks like: SigLIP's features of its best views, against rival captions.

SigLIP's logit for one caption says little: it rises with a crop's sharpness. So every question
here is a contest, and gives the winner's margin for each window.
"""

from collections.abc import Callable, Sequence
from functools import lru_cache, partial

import numpy as np

from stages.common.boxes import Array, areas, boxes_of, groups
from stages.common.models.encoders import SIGLIP_SCALE, embed_captions
from stages.common.models.vocabulary import caption
from stages.common.tracks.crops import crop_features
from stages.common.tracks.windows import sigmoid, window_frames
from stages.refer.base import Tracks
from stages.refer.language.nouns import Noun, noun
from stages.refer.language.phrases import COLOURS

UNSEEN = -1.0
"""The margin of a track that is in no image."""
_SAME_LOOK = 0.77
"""Two views of one person have a higher cosine than this, and views of two people a lower."""
_SHADES = {"light": ("white", "silver", "yellow", "pink"), "dark": ("black", "brown", "purple")}
_NO_RIVALS = {
    "silver": ("grey",),
    "grey": ("silver",),
    "light": ("grey",),
    "dark": ("grey", "blue"),
}
# In logits. Those for things were set on KITTI's training videos, those for people on MOT17-09.
_PAINT_BIAS = {"blue": -1.5, "grey": -0.3, "silver": 1.0}
"""Shade is blue and distance is grey, whatever the paint."""
_PAINT_SLACK = {"silver": 0.5, "white": 0.7, "black": -0.4, "red": 0.5}
_CLOTH_SLACK = {"hat": 1.5, "accessory": 1.5}
_WORN_MARGIN = {"hat": -0.8, "trousers": 1.0, "clothes": -4.0}
_USUAL_WEAR = ("a shirt", "a t-shirt", "a jacket", "trousers", "shoes")
_PERSON_MARGIN = 2.3
"""Captions seldom say just "a person", so anything more beats that by about this much."""
_TAIL_BIAS, _BACK_BIAS = 0.2, -4.5

Logits = Callable[[Sequence[str]], Array]
"""From descriptions to SigLIP's (views, descriptions) logits."""


class Looks:
    """A question is asked only about the windows in `among`, as new captions are slow to read."""

    def __init__(self, tracks: Tracks) -> None:
        windows, views = tracks.windows, tracks.views
        frames, boxes = views["frame"].to_numpy(), boxes_of(views)
        self._features, found = crop_features(tracks.folder, tracks.source, frames, boxes)
        self._views = np.full(len(windows), -1)
        """The view nearest in time to each window."""
        own_windows, length = groups(windows.track_ids), window_frames(tracks.source.rate)
        for track, rows in groups(views["track_id"].to_numpy()).items():
            if len(rows := rows[found[rows]]):
                own = own_windows[track]
                label = windows.labels[own[0]]
                self._features[rows] = _pooled(self._features[rows], boxes[rows], label)
                apart = windows.firsts[own, None] // length - frames[rows] // length
                self._views[own] = rows[np.abs(apart).argmin(1)]
        self.seen = self._views >= 0
        self.labels = groups(np.array([label or "object" for label in windows.labels]))
        """The windows that have each label."""

    def colour(self, among: Array, colour: str, garment: Noun | None = None) -> Array:
        wanted = np.isin(COLOURS, _SHADES.get(colour, colour))
        rivals = ~wanted & ~np.isin(COLOURS, _NO_RIVALS.get(colour, ()))
        place = garment.role if garment else "shirt"
        worn = garment.name if garment and place == "accessory" else place

        def margin(kind: Noun, logits: Logits) -> Array:
            if "person" in kind.kinds or garment:
                wearer = "person" if "person" in kind.kinds else kind.name
                each = logits([f"{wearer} wearing {c} {worn}" for c in COLOURS])
                if place == "shirt":
                    each = (each + logits([f"{wearer} wearing {c} clothes" for c in COLOURS])) / 2
                slack = _CLOTH_SLACK.get(place, 0.3)
            else:
                both = [logits([f"{c} {name}" for c in COLOURS]) for name in ("object", kind.name)]
                each = np.mean(both, 0) + [_PAINT_BIAS.get(c, 0) for c in COLOURS]
                slack = _PAINT_SLACK.get(colour, 0)
            return each[:, wanted].max(1) - each[:, rivals].max(1) + slack

        return self._ask(among, margin)

    def wearing(self, among: Array, garment: str, place: str) -> Array:
        def margin(kind: Noun, logits: Logits) -> Array:
            each = logits([f"{kind.name} wearing {worn}" for worn in (garment, *_USUAL_WEAR)])
            return each[:, 0] - each[:, 1:].mean(1) - _WORN_MARGIN.get(place, -0.2)

        return self._ask(among, margin)

    def described(self, among: Array, description: Callable[[str], str]) -> Array:
        """The margin of a description, made from the kind's name, over that name alone."""

        def margin(kind: Noun, logits: Logits) -> Array:
            each = logits([description(kind.name), kind.name])
            return each @ [1, -1] - _PERSON_MARGIN * (kind.name == "person")

        return self._ask(among, margin)

    def caption_margin(self, among: Array, this: str, that: str) -> Array:
        return self._ask(among, lambda _, logits: logits([this, that]) @ [1, -1])

    def from_behind(self, among: Array) -> Array:
        def margin(kind: Noun, logits: Logits) -> Array:
            if kind.kinds & noun("vehicle").kinds:
                return (
                    logits(["tail lights of a car", "headlights of a car"]) @ [1, -1] + _TAIL_BIAS
                )
            each = logits([f"{kind.name} seen from behind", f"{kind.name} facing the camera"])
            return (each @ [1, -1] + _BACK_BIAS * ("person" in kind.kinds)) / 2

        return self._ask(among, margin) * self.seen

    def _ask(self, among: Array, margin: Callable[[Noun, Logits], Array]) -> Array:
        margins, wanted = np.full(len(among), UNSEEN), among & self.seen
        for label, windows in self.labels.items():
            if len(asked := windows[wanted[windows]]):
                views, spread = np.unique(self._views[asked], return_inverse=True)
                margins[asked] = margin(noun(label), partial(self._logits, views))[spread]
        return margins

    def _logits(self, views: Array, descriptions: Sequence[str]) -> Array:
        return SIGLIP_SCALE * self._features[views] @ _embedded(tuple(descriptions)).T


@lru_cache(maxsize=512)
def _embedded(descriptions: tuple[str, ...]) -> Array:
    """Sentences share their questions, and each trip to the cache on disk opens a file."""
    return embed_captions([caption(description) for description in descriptions])


def _pooled(features: Array, boxes: Array, label: str | None) -> Array:
    """Mix a track's views, by size. In a crowd a track may pass from one person to another, so a
    person's view is mixed with those like it; a car's near and far views differ too much."""
    weights = np.tile(np.sqrt(areas(boxes) + 1), (len(boxes), 1))
    if "person" in noun(label or "object").kinds:
        weights *= 0.1 + sigmoid((features @ features.T - _SAME_LOOK) / 0.03)
    return weights @ features / weights.sum(1, keepdims=True)
