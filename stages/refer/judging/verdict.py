"""From a subject's evidence to each track's chance of being meant, and when.

Someone who asks expects that the thing may be there, and may not. So a track is judged by its own
evidence, against the other tracks of its video, and by the whole phrase as one caption.
"""

from dataclasses import dataclass

import numpy as np

from stages.common.boxes import Array, iou
from stages.common.tracks.windows import smooth_logits
from stages.refer.judging.evidence import SURE, Evidence, weigh
from stages.refer.judging.leaves import Leaves
from stages.refer.judging.looks import Features, margins
from stages.refer.judging.nouns import noun_caption
from stages.refer.judging.scene import Scene
from stages.refer.language.tree import Subject

_HOPELESS = -5.0
_SCRAP_SECONDS = 0.2
_SAME_BOX = 0.6
_RIVALS = 200
"""Only so many of the likeliest tracks are checked for being there at the same time."""


@dataclass(frozen=True)
class Verdict:
    logits: Array
    """For each window."""
    timing: Array
    """For each window, above 0 if it would match were its track meant."""
    chances: Array
    """For each track, the log-odds that it is meant."""
    peaks: Array
    """For each track, the window in which it fits best."""
    candidates: Array
    features: Features
    """Of the candidates, which are the tracks that nothing rules out."""


def decide(leaves: Leaves, subject: Subject, evidence: Evidence) -> Verdict:
    scene, windows = leaves.scene, leaves.scene.windows
    timing = smooth_logits(windows, evidence.timing.clip(-SURE, SURE))
    gate = smooth_logits(windows, evidence.gate.clip(-SURE, SURE))
    own = smooth_logits(windows, evidence.logits)
    merit = own + np.minimum(timing, 0) / 100 - 100 * (gate < 0)
    peaks = np.lexsort([-merit, scene.owners])[scene.starts]
    odds = own[peaks]
    candidates = np.flatnonzero((gate[peaks] >= 0) & (odds > _HOPELESS) & ~_scraps(scene))
    chances, features = np.minimum(odds, _HOPELESS), {}
    if len(candidates):
        features = _contest(leaves, subject, odds, candidates)
        chances[candidates] = weigh(leaves.weights, "verdict", features)
        chances = _without_doubles(scene, chances.clip(-2 * SURE, SURE))
    # A track that is meant matches while its changing parts hold, or else while they come nearest.
    timing = np.where(gate < 0, -SURE, timing)
    best = scene.best(timing)
    timing = timing - np.minimum(best - 0.5, 0)[scene.owners] * (best <= 0)[scene.owners]
    scale = np.maximum(chances / np.maximum(scene.best(timing), 0.1), 1)
    logits = np.minimum(chances[scene.owners], timing * scale[scene.owners])
    return Verdict(logits.clip(-2 * SURE, SURE), timing, chances, peaks, candidates, features)


def _contest(leaves: Leaves, subject: Subject, odds: Array, tracks: Array) -> Features:
    scene, looks, own = leaves.scene, leaves.looks, odds[tracks].clip(max=4)
    whole, lead = np.zeros((2, len(tracks)))
    seen, plain = looks.seen[tracks], noun_caption(subject.noun)
    features = {}
    if seen.any() and subject.caption and subject.caption not in (subject.noun, plain):
        found = margins(looks.pooled[tracks], subject.caption, plain)
        features = {f"caption {name}": values.clip(-6, 6) * seen for name, values in found.items()}
        whole = found["level"] * seen
        lead = (whole - whole[own > own.max() - 2].max()).clip(-3, 0) * seen
    merit = own + whole
    begins, ends = (times[tracks] for times in scene.lifetimes)
    top = np.argsort(-merit, kind="stable")[:_RIVALS]
    at_once = (begins[:, None] < ends[top] - 0.5) & (begins[top] < ends[:, None] - 0.5)
    behind = (merit - np.where(at_once, merit[top], -np.inf).max(1)).clip(-4, 0)
    number = subject.number
    return features | {
        "own": own,
        number: np.ones(len(tracks)),
        f"behind the best, {number}": (own - own.max()).clip(-4, 0),
        f"behind a rival, {number}": behind,
        f"caption behind, {number}": lead,
        "doubt": (own.max() - np.full(len(tracks), 1.0)).clip(-4, 0),
    }


def _scraps(scene: Scene) -> Array:
    """A detector's tracks of a moment, in footage that is long and quick enough to show more."""
    (begins, ends), (start, end) = scene.lifetimes, scene.extent
    frame = scene.step / scene.rate
    guessed = "frames" in scene.description.facts and scene.description.source.fps is not None
    return (ends - begins < max(_SCRAP_SECONDS, 1.5 * frame)) & (
        guessed and frame < 0.5 and end - start > 1
    )


def _without_doubles(scene: Scene, chances: Array) -> Array:
    """Of two matches that share their boxes for most of one's life, the likelier stands."""
    rows = np.flatnonzero((chances > 0)[scene.owners])
    shared: dict[tuple[int, int], int] = {}
    rows = rows[np.argsort(scene.slots[rows], kind="stable")]
    for same_time in np.split(rows, np.flatnonzero(np.diff(scene.slots[rows])) + 1):
        if len(same_time) > 1:
            a, b = np.nonzero(
                np.triu(iou(scene.boxes[same_time], scene.boxes[same_time]) > _SAME_BOX, 1)
            )
            for pair in zip(
                scene.owners[same_time[a]].tolist(),
                scene.owners[same_time[b]].tolist(),
                strict=True,
            ):
                shared[pair] = shared.get(pair, 0) + 1
    lengths, chances = scene.total(np.ones(len(scene))), chances.copy()
    for pair, count in shared.items() if "vocabulary" in scene.description.facts else ():
        weaker, stronger = sorted(pair, key=lambda track: (lengths[track], chances[track]))
        if count > 0.6 * lengths[weaker] and chances[stronger] > 0:
            chances[weaker] = -1.0
    return chances
