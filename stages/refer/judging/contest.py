"""What a track's chance is made of, beyond its own evidence.

Someone who asks expects that the thing may be there, and may not. So a track is also judged against
the other tracks of its video, and by the whole phrase as one caption.
"""

import numpy as np

from stages.common.boxes import Array, areas
from stages.common.tracks.windows import window_frames
from stages.refer.judging.captions import bare
from stages.refer.judging.evidence import SURE, Evidence, Features, weigh
from stages.refer.judging.leaves import Leaves
from stages.refer.judging.looks import margins
from stages.refer.judging.nouns import noun_caption
from stages.refer.judging.scene import Scene
from stages.refer.language.tree import Subject

_RIVALS = 200
"""Only so many of the likeliest tracks are compared with each other one."""
_UNLIKE, _ALIKE = 0.8, 0.93
"""Cosines of two tracks' embeddings: of things that are seldom one, and that mostly are."""


def verdict_features(
    leaves: Leaves, subject: Subject, evidence: Evidence, odds: Array, peaks: Array, tracks: Array
) -> Features:
    """Of some tracks, given each track's log-odds and the window that those are from."""
    return (
        _contest(leaves, subject, odds, tracks)
        | _parts(leaves, evidence, peaks[tracks])
        | _salience(leaves.scene, tracks, subject)
    )


def _contest(leaves: Leaves, subject: Subject, odds: Array, tracks: Array) -> Features:
    scene, looks, own = leaves.scene, leaves.looks, odds[tracks].clip(max=4)
    whole, lead = np.zeros((2, len(tracks)))
    seen, plain = looks.seen[tracks], noun_caption(subject.noun)
    features = {}
    caption = bare(subject.caption)
    if seen.any() and caption and caption not in (subject.noun, plain):
        found = margins(looks.pooled[tracks], caption, plain)
        features = {f"caption {name}": values.clip(-6, 6) * seen for name, values in found.items()}
        whole = found["level"] * seen
        lead = (whole - whole[own > own.max() - 2].max()).clip(-3, 0) * seen
    merit = own + whole
    begins, ends = (times[tracks] for times in scene.lifetimes)
    top = np.argsort(-merit, kind="stable")[:_RIVALS]
    at_once = (begins[:, None] < ends[top] - 0.5) & (begins[top] < ends[:, None] - 0.5)
    behind = (merit - np.where(at_once, merit[top], -np.inf).max(1)).clip(-4, 0)
    number, cosines = subject.number, looks.pooled[tracks] @ looks.pooled[tracks[top]].T
    # A track that looks like a better one, and is never seen with it, may be the same thing.
    alike = ((cosines - _UNLIKE) / (_ALIKE - _UNLIKE)).clip(0, 1) * ~at_once
    alike[top, np.arange(len(top))] = 0
    return features | {
        "own": own,
        "twin": (alike * (own[top].clip(max=3) - own[:, None]).clip(0, 4)).max(1),
        number: np.ones(len(tracks)),
        f"behind the best, {number}": (own - own.max()).clip(-4, 0),
        f"behind a rival, {number}": behind,
        f"caption behind, {number}": lead,
        "crowd": np.full(len(tracks), np.log(len(tracks)) - 1),
        "doubt": (own.max() - np.full(len(tracks), 1.0)).clip(-4, 0),
    }


def _parts(leaves: Leaves, evidence: Evidence, windows: Array) -> Features:
    """A sentence with many parts is seldom nearly true by chance, though each adds some doubt."""
    each = np.full((len(evidence.terms) + 1, len(windows)), np.nan)
    each[-1] = SURE
    for row, term in zip(each, evidence.terms, strict=False):
        rows = term.rows[windows]
        logits = term.sign * weigh(leaves.weights, term.leaf, term.features)
        row[rows >= 0] = logits[rows[rows >= 0]]
    return {
        "weakest": np.nanmin(each, 0).clip(-4, 3),
        "parts": np.isfinite(each).sum(0).clip(2, 6) - 3.0,
        "firm parts": (each[:-1] > 1.5).sum(0).clip(0, 4) - 1.0,
    }


def salience(scene: Scene) -> Array:
    """People speak of what is large, and long in view."""
    windows = max(np.ptp(scene.extent) * scene.rate / window_frames(scene.rate), 1)
    shown = scene.total(np.sqrt(areas(scene.boxes) / scene.size.prod())) / windows
    return np.log(shown + 0.002)


def _salience(scene: Scene, tracks: Array, subject: Subject) -> Features:
    own = salience(scene)[tracks]
    return {
        "salience": (own - np.log(0.1)).clip(-3, 2),
        f"less salient, {subject.number}": (own - own.max()).clip(-3, 0),
    }
