"""A made-up detector, for datasets that have true boxes but no detections."""

from dataclasses import replace

import numpy as np
from scipy.signal import lfilter

from stages.common.boxes import Array, areas, sizes
from stages.track.arrays import Detections, spans
from stages.track.offline.neighbours import Neighbours, greatest
from stages.train.tracker.clips import Clip, Truth


def wander(random: np.random.Generator, shape: tuple[int, ...], steps: float) -> Array:
    """Noise of unit variance that forgets its past along the first axis in about `steps`."""
    keep = np.exp(-1 / steps)
    start = keep * random.normal(size=(1, *shape[1:]))
    return lfilter([np.sqrt(1 - keep**2)], [1, -keep], random.normal(size=shape), 0, start)[0]


def detect(truth: Truth, random: np.random.Generator) -> Detections:
    """Hidden objects get worse boxes and lower scores, or none. Its quality is drawn at random."""
    truth = truth.take(np.lexsort((truth.frames, truth.ids)))
    count, rate = len(truth.ids), truth.rate
    hidden, front = _occlusion(truth)
    trouble = random.uniform(0.7, 1.1) * hidden**2 + random.uniform(0.05, 0.2) * (
        wander(random, (count,), 0.5 * rate)
        + 0.6 * wander(random, (count,), 4 * rate)
        + 0.5 * random.normal(size=count)
    )
    quality = 1 / (1 + np.exp(random.uniform(4, 8) * (trouble - random.uniform(0.5, 0.75))))
    error = 0.7 * wander(random, (count, 4), 0.25 * rate) + 0.6 * random.normal(size=(count, 4))
    spread = np.exp(random.uniform(np.log(0.008), np.log(0.05))) * (1 + 3 * (1 - quality))
    boxes = truth.boxes + error.clip(-3, 3) * spread[:, None] * np.tile(sizes(truth.boxes), 2)
    # An edge that is hard to see slides to the edge of what hides it.
    pull = (wander(random, (count, 4), 0.15 * rate) - 0.5).clip(0, 1) * (1 - quality)[:, None]
    boxes += pull * (truth.boxes[front] - boxes).clip(
        *np.tile(sizes(boxes), 2) * [[[-0.3]], [[0.3]]]
    )
    blind = wander(random, (count,), random.uniform(0.3, 3) * rate) > random.uniform(1.5, 3)
    seen = (quality > random.uniform(0.1, 0.5)) & ~blind
    scores = quality * (1 - random.uniform(0, 0.08) * np.abs(wander(random, (count,), rate)))
    found = (truth.frames[seen], boxes[seen], scores[seen])
    frames, boxes, scores = map(np.concatenate, zip(found, _junk(truth, random), strict=True))
    detections = Detections(frames, boxes, scores, rate, size=truth.size)
    return _suppressed(detections, random.choice([0.45, 0.6, 0.7, 0.7, 0.8, 0.9]))


def _occlusion(truth: Truth) -> tuple[Array, Array]:
    """How much of each box is hidden, and the row of the box that hides most of it."""
    own, other, shared = Neighbours(truth.frames, truth.boxes).overlaps(truth.frames, truth.boxes)
    share = (truth.boxes[other, 3] > truth.boxes[own, 3]) * shared / areas(truth.boxes)[own]
    front, most = np.arange(len(truth.ids)), greatest(own, share, len(truth.ids))
    chief = (share == most[own]) & (share > 0)
    front[own[chief]] = other[chief]
    clear = np.exp(np.bincount(own, np.log(1 - share.clip(0, 0.999)), len(front)))
    return 1 - clear, front


def _junk(truth: Truth, random: np.random.Generator) -> tuple[Array, Array, Array]:
    """Short runs of weak boxes: parts and doubles of true ones, and things beside them."""
    count = len(truth.ids)
    starts = random.integers(count, size=int(count * random.uniform(0.002, 0.03)))
    lengths = np.ceil(random.lognormal(0, 1.2, len(starts)) * truth.rate / 15).astype(int)
    run, rows = spans(starts, np.minimum(lengths, count - starts))
    shown = (truth.ids[rows] == truth.ids[starts[run]]) & (random.random(len(rows)) < 0.8)
    run, rows = run[shown], rows[shown]
    away = random.normal(size=(len(starts), 2)) * [2, 0.3] * (random.random((len(starts), 1)) < 0.5)
    offsets = np.tile(away, 2) + random.normal(0, 0.18, (len(starts), 4)).clip(-0.35, 0.35)
    offsets = offsets[run] + random.normal(0, 0.03, (len(rows), 4))
    scores = random.beta(1.5, 3.5, len(starts))[run] + random.normal(0, 0.08, len(rows))
    boxes = truth.boxes[rows] + offsets * np.tile(sizes(truth.boxes[rows]), 2)
    return truth.frames[rows], boxes, scores.clip(0.1, 0.95)


def with_ghosts(clip: Clip, random: np.random.Generator) -> Clip:
    """Add weak boxes that last for seconds, mostly beside things that hide each other."""
    truth, found = clip.truth.take(np.lexsort((clip.truth.frames, clip.truth.ids))), clip.detections
    odds, rate = 0.1 + _occlusion(truth)[0], found.rate
    count = int(len(found.frames) * random.uniform(0.05, 0.5) / rate) + 1
    parts = [(found.frames, found.boxes, found.scores)]
    for host in random.choice(len(odds), count, p=odds / odds.sum()):
        end = np.searchsorted(truth.ids, truth.ids[host], "right")
        rows = np.arange(host, min(end, host + 1 + int(random.lognormal(-0.2, 0.9) * rate)))
        drift = wander(random, (len(rows), 6), random.uniform(0.2, 1) * rate)
        offset = random.normal(0, [0.7, 0.12])[[0, 1, 0, 1]] + random.normal(0, 0.1, 4)
        offset = offset + 0.04 * drift[:, :4] + random.normal(0, 0.015, (len(rows), 4))
        scores = random.beta(2.5, 6) * np.exp(0.35 * drift[:, 4] + random.normal(0, 0.2, len(rows)))
        ghost = truth.boxes[rows] + offset * np.tile(sizes(truth.boxes[rows]), 2)
        shown = drift[:, 5] < random.uniform(0.3, 2)
        parts.append((truth.frames[rows][shown], ghost[shown], scores.clip(0, 0.85)[shown]))
    frames, boxes, scores = map(np.concatenate, zip(*parts, strict=True))
    haunted = replace(found, frames=frames, boxes=boxes, scores=scores, labels=None)
    return replace(clip, detections=_suppressed(haunted, 0.8))


def _suppressed(detections: Detections, most_overlap: float) -> Detections:
    """Non-maximum suppression, and the order of frame."""
    solid = np.flatnonzero((sizes(detections.boxes) > 0).all(1))
    detections = detections.take(solid[np.argsort(detections.frames[solid], kind="stable")])
    frames, boxes, scores = detections.frames, detections.boxes, detections.scores
    own, other, shared = Neighbours(frames, boxes).overlaps(frames, boxes)
    overlap = shared / (areas(boxes)[own] + areas(boxes)[other] - shared)
    beaten = own[(overlap > most_overlap) & (scores[other] > scores[own])]
    kept = np.setdiff1d(np.arange(len(frames)), beaten)
    return replace(detections.take(kept), scores=scores[kept].clip(0, 1))
