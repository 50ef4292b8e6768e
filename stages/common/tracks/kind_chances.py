"""Weighing a detector's votes for COCO's classes against what SigLIP sees among all the kinds."""

from collections import Counter
from collections.abc import Sequence
from functools import cache

import numpy as np

from stages.common.boxes import Array
from stages.common.kinds import kinds
from stages.common.models.kind_space import kind_space
from stages.common.models.vocabulary import COCO, UNNAMED

VOTE_WEIGHT, VOTE_FLOOR = 1.5, 0.02
"""SigLIP must lead by six logits to overturn a detector that never wavers."""
_SURE_SCORE, _DOUBT = 0.88, 0.8
"""DETR scores what it was never taught lower. Each point below this raises the floor so much."""
_COMPANY = 40.0
"""How strongly one clear goat suggests that the doubtful, blurred sheep are goats too."""
_KIN_VOTE = 0.15
"""A vote for one animal counts this much for every animal that the detector was never taught."""
_OUTSIDER = {"animal": -2.5, "thing": -4.0, "garment": -6.0, "part": -7.0, "scenery": -7.0}
"""Log-odds against a kind that is not COCO's: of thousands, one will fit any blur."""
_CROWDING = 0.5
"""A class with n sorts gives each a prior of n to the minus this."""
_SURE = 0.6
"""A finer name must have this chance."""
_UNKNOWN = 0.85
"""With this chance of being none of COCO's, and no name that is sure, a track has no name."""
_LIKELIEST = 5


def chances(looks: Array, votes: Array, names: Sequence[str], scores: Array) -> Array:
    """(tracks, kinds of `kind_space`), from embeddings, shares of votes for `names`, and scores."""
    classes, animals, priors = _layout()
    by_class = np.zeros((len(votes), len(COCO) + 1))
    for name, share in zip(names, votes.T, strict=True):
        by_class[:, COCO.index(name) if name in COCO else -1] += share
    kin = by_class[:, np.unique(classes[animals & (classes >= 0)])].sum(1, keepdims=True)
    support = np.where(classes >= 0, by_class[:, classes], _KIN_VOTE * kin * animals)
    doubt = _DOUBT * (_SURE_SCORE - scores[:, None]).clip(0, 0.4)
    doubt = doubt * ((classes < 0) & (kind_space().roles == "thing"))
    prior = np.exp(priors) * (support + VOTE_FLOOR + doubt) ** VOTE_WEIGHT
    logits = kind_space().logits(looks)
    likelihood = np.exp(logits - logits.max(1, keepdims=True))
    # What shows clearly somewhere in the video is likelier for a blur that has no good name.
    clarity = (looks**2).sum(1, keepdims=True)
    clear = (_normalised(likelihood * prior) * clarity).max(0)
    company = np.where(
        votes.any(1, keepdims=True), _COMPANY * doubt * kin * animals, VOTE_FLOOR * (votes.size > 0)
    )
    return _normalised(likelihood * (prior + company * clear * (1 - clarity)))


def _normalised(odds: Array) -> Array:
    return odds / odds.sum(1, keepdims=True)


def label_and_name(chances: Array) -> tuple[str, str]:
    """The COCO class if one is true, and the finest kind that is sure. Either may be `UNNAMED`."""
    sure = [kinds()[name] for name, total in _totals(chances).items() if total >= _SURE]
    sure = sorted((kind for kind in sure if not kind.facet), key=lambda kind: -len(kind.ancestors))
    by_class = np.bincount(_layout()[0] + 1, chances, len(COCO) + 1)
    outsider = next(
        (k for k in sure if not k.coco and (not k.abstract or "animal" in k.ancestors)), None
    )
    if by_class[0] > (0.5 if outsider else _UNKNOWN):
        name = outsider.name if outsider else UNNAMED
        return name, name
    label = COCO[by_class[1:].argmax()]
    return label, next((kind.name for kind in sure if kind.coco == label), label)


def likeliest(chances: Array) -> list[tuple[str, float]]:
    columns = np.argsort(-chances, kind="stable")[:_LIKELIEST]
    return [(kind_space().kinds[c].name, round(float(chances[c]), 3)) for c in columns]


def _totals(chances: Array) -> dict[str, float]:
    """The chance of each kind with all those below it."""
    totals: dict[str, float] = {}
    for column in np.flatnonzero(chances > 1e-3):
        for name in sorted(kind_space().kinds[column].ancestors):
            totals[name] = totals.get(name, 0) + chances[column]
    return totals


@cache
def _layout() -> tuple[Array, Array, Array]:
    """For each kind: its COCO class or -1, whether it is an animal, and its log prior."""
    space = kind_space()
    sorts = Counter(kind.coco for kind in space.kinds)
    classes = np.array([COCO.index(kind.coco) if kind.coco else -1 for kind in space.kinds])
    priors = [
        -_CROWDING * np.log(sorts[kind.coco])
        if kind.coco
        else _OUTSIDER["animal" if "animal" in kind.ancestors else kind.role]
        for kind in space.kinds
    ]
    return classes, space.below(kinds()["animal"]), np.array(priors)
