"""Tracks with no pictures, and what `refer` says of them."""

import numpy as np
import pyarrow.parquet as pq

from schemas.artifact import Artifact
from schemas.provenance import Source
from stages.refer import ReferSettings, refer
from tests.samples import write_boxes

FPS = 10
T = np.arange(80) / FPS
FIXED = Source("square", width=1000, height=600, fps=float(FPS))


def scene(path, objects, times=T, **options):
    """Each object is a label, a centre's x and y, a width and a height: numbers, or one a frame.

    It is out of sight where any of them is NaN. Ids count from 1.
    """
    shapes = [np.column_stack(np.broadcast_arrays(*shape, times)[:4]) for _, *shape in objects]
    centres, sizes = np.hsplit(np.concatenate(shapes), 2)
    boxes = np.hstack([centres - sizes / 2, centres + sizes / 2])
    boxes += np.random.default_rng(0).normal(0, 1, boxes.shape)
    seen = ~np.isnan(boxes).any(1)
    ids, frames = np.divmod(np.flatnonzero(seen), len(times))
    labels = np.array([label for label, *_ in objects])[ids]
    return write_boxes(
        path, "tracks", frames, boxes[seen], source=FIXED, track_id=ids + 1, label=labels, **options
    )


def between(start, end, value, times=T):
    """A value for `scene` that keeps an object in sight for those seconds alone."""
    return np.where((start <= times) & (times < end), value, np.nan)


def ask(tracks, sentences):
    return refer(tracks, tracks.with_name("scores.parquet"), ReferSettings(tuple(sentences)))


def matches(scores):
    """For each sentence, the frames in which each track matches."""
    found = {sentence: {} for sentence in Artifact.open(scores).facts["queries"]}
    for row in pq.read_table(scores, filters=[("match", "=", True)]).to_pylist():
        found[row["query"]].setdefault(row["track_id"], set()).add(row["frame"])
    return found


def answers(tracks, sentences, frame=None):
    """The tracks that each sentence matches: in one frame, or in any."""
    return {
        sentence: sorted(track for track, frames in own.items() if frame in {None, *frames})
        for sentence, own in matches(ask(tracks, sentences)).items()
    }


def unjudged(scores):
    facts = Artifact.open(scores).facts
    return {
        q: each["unjudged"] for q, each in zip(facts["queries"], facts["readings"], strict=True)
    }
