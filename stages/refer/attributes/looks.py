"""What each window's object looks like and is called, as inputs for a small network."""

import numpy as np

from stages.common.boxes import Array, boxes_of, groups
from stages.common.models.encoders import embed_captions
from stages.common.tracks.crops import crop_features
from stages.refer.base import Tracks
from stages.refer.language.nouns import Noun, noun

_PAINTS = "black white silver grey red blue yellow green dark-coloured light-coloured"
_CLOTHES = "black white red blue green yellow"
PROBES = (
    ["a car", "a van", "a truck", "a bus", "a person", "a cyclist", "a blurry wall"],
    [
        "the front of a car with headlights",
        "the rear of a car with tail lights",
        "the side of a car",
        "an oncoming car",
        "a car seen from behind",
        "a parked car",
        "a car driving on a road",
        "a car with its brake lights on",
    ],
    [f"a {paint} car" for paint in _PAINTS.split()],
    ["a man", "a woman", "a male pedestrian", "a female pedestrian", "a child"],
    [
        f"a person {pose}"
        for pose in ("walking", "standing still", "sitting", "seen from behind", "facing us")
    ],
    [f"a person in a {colour} top" for colour in _CLOTHES.split()],
    [
        f"a person with {thing}"
        for thing in ("a t-shirt", "a coat", "jeans", "trousers", "shorts", "a skirt", "a bag")
    ],
)
"""Families of rival descriptions. Checkpoints depend on their order."""
CLASS_PROBES = slice(0, len(PROBES[0]))
VIEW_PROBES = slice(CLASS_PROBES.stop, CLASS_PROBES.stop + len(PROBES[1]))


def probes() -> Array:
    """(768, descriptions): directions in SigLIP's space, each set against its family's mean."""
    families = [embed_captions([f"a photo of {text}" for text in texts]) for texts in PROBES]
    return np.concatenate([family - family.mean(0) for family in families]).T.copy()


def looks(tracks: Tracks, directions: Array) -> tuple[Array, Array]:
    """How each window's track looks along `directions`: over its life, and around that time.

    Both are NaN for a track with no image.
    """
    windows = tracks.windows
    life, now = np.full((2, len(windows), directions.shape[1]), np.nan, np.float32)
    shown = tracks.views.sort_by("track_id")
    frames, boxes = shown["frame"].to_numpy(), boxes_of(shown)
    features, found = crop_features(tracks.folder, tracks.source, frames, boxes)
    if not found.any():
        return life, now
    frames, boxes, ids = frames[found], boxes[found], shown["track_id"].to_numpy()[found]
    scores = 50 * features[found] @ directions
    first, stop = (np.searchsorted(ids, windows.track_ids, side) for side in ("left", "right"))
    views = first[:, None] + np.arange((stop - first).max())
    own, views = views < stop[:, None], views.clip(max=len(ids) - 1)
    clarity = own * (boxes[:, 3] - boxes[:, 1]).clip(1, 100)[views]
    seconds = np.abs(frames[views] - windows.firsts[:, None]) / tracks.source.rate
    for result, weights in ((life, clarity), (now, clarity / (1 + seconds) ** 2)):
        shares = weights / np.maximum(weights.sum(1, keepdims=True), 1e-12)
        result[stop > first] = 0
        for view, share in zip(views.T, shares.T, strict=True):
            result += share[:, None] * scores[view]
    return life, now


def kinds(tracks: Tracks) -> Array:
    """(windows, 4): whether the label is a car, a larger vehicle, a person on foot, a cyclist."""
    columns = np.full((len(tracks.windows), 4), np.nan)
    for label, rows in by_label(tracks):
        if label.kinds:
            large = label.role != "group" and bool(label.kinds & {"truck", "bus", "train"})
            person, cyclist = "person" in label.kinds, label.name == "cyclist"
            columns[rows] = "car" in label.kinds and not large, large, person > cyclist, cyclist
    return columns


def by_label(tracks: Tracks) -> list[tuple[Noun, Array]]:
    """What each label means, with the windows that have it."""
    labels = np.array([label or "object" for label in tracks.windows.labels])
    return [(noun(label), rows) for label, rows in groups(labels).items()]
