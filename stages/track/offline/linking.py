"""Joining tracklets in rounds, the surest and shortest links first.

A network weighs each possible link, and belief propagation turns the weights into the probability
of each link given that an end has at most one. Every round sees longer tracklets than the last.
"""

from collections.abc import Callable
from dataclasses import dataclass
from functools import partial
from typing import Any

import numpy as np

from stages.common.boxes import Array, areas
from stages.track.arrays import Tracks, interpolate
from stages.track.networks import Weights, in_blocks, run
from stages.track.offline.candidates import LinkCandidates, candidates, describe
from stages.track.offline.chains import Chains, DetectionIndex, crowd_path, sure_links
from stages.track.offline.dashes import with_dashes
from stages.track.offline.ends import ends_at
from stages.track.offline.likeness import colour_odds
from stages.track.offline.neighbours import ranks

BUFFER = 4.0
_CLASH = 6.0
"""What a link between two trusted, different labels loses, in log-odds."""
_LABEL_LAGS = np.array([0, 2, 5])
_SCRAP = 3
"""A tracklet with fewer boxes has no motion to carry over a gap of more than `_SCRAP_REACH`."""
_SCRAP_REACH = 0.7
_FAINT = 0.2
"""A tracklet whose scores' fourth powers add up to less joins only near ones. Such scraps would
make most of the links, and lead true tracks astray."""
_FAINT_REACH = 0.2


@dataclass(frozen=True)
class Round:
    seconds: float
    frames: int
    """Links span at most the longer of the two."""
    least: float
    """The probability that a link needs."""


ROUNDS = (
    Round(0.0, 1, 0.98),
    Round(0.2, 3, 0.95),
    Round(0.7, 4, 0.9),
    Round(0.7, 4, 0.8),
    Round(0.7, 4, 0.65),
    Round(0.7, 4, 0.5),
    Round(np.inf, 5, 0.7),
    Round(np.inf, 5, 0.5),
    Round(np.inf, 5, 0.3),
)
_FIRST_LONG_ROUND = next(plan for plan in ROUNDS if plan.seconds == np.inf)

Judge = Callable[[DetectionIndex, Chains, LinkCandidates, Array], Array]
"""Gives the log-odds of each link, from its features."""


def link(indexed: DetectionIndex, judge: Judge, buffer: float = BUFFER) -> Chains:
    chains = sure_links(indexed)
    for plan in ROUNDS:
        if plan is _FIRST_LONG_ROUND:
            chains = with_dashes(indexed, chains)
        span = max(plan.seconds, plan.frames * indexed.period)
        reach = min(span, buffer + indexed.period) + indexed.period / 2
        pairs = _open_pairs(indexed, chains, reach, plan)
        if not len(pairs.i):
            continue
        odds = judge(indexed, chains, pairs, describe(indexed, pairs, min(reach, BUFFER)))
        chance = 1 / (1 + np.exp(-odds.clip(-30, 30)))
        made = chance > plan.least
        made &= (ranks(pairs.i, 1 - chance) == 0) & (ranks(pairs.j, 1 - chance) == 0)
        tails, heads = (rows[made] for rows in pairs.rows)
        chains = chains.joined(tails, heads, chance[made])
    return _adopt_scraps(indexed, chains)


def _adopt_scraps(indexed: DetectionIndex, chains: Chains) -> Chains:
    """A link may leap over short pieces of its own object. Give the track those boxes."""
    detections, lengths = indexed.detections, chains.before + chains.after + 1
    tracks = interpolate(detections, Tracks.of(detections, chains.ids))
    holes = tracks[tracks.interpolated]
    hole, rows, shared = indexed.neighbours.overlaps(holes.frames, holes.boxes)
    overlap = shared / (areas(holes.boxes)[hole] + areas(detections.boxes)[rows] - shared)
    owners = holes.rows[hole]
    overlap *= lengths[rows] < np.minimum(lengths[owners], _SCRAP_REACH / indexed.period)
    fits = (overlap > 0.5) & (ranks(hole, 2 - overlap) == 0) & (ranks(rows, 2 - overlap) == 0)
    ids, confidence = chains.ids.copy(), chains.confidence.copy()
    ids[rows[fits]], confidence[rows[fits]] = ids[owners[fits]], confidence[owners[fits]]
    order, following = np.argsort(ids, kind="stable"), np.full(len(ids), -1)
    following[order[:-1]] = np.where(np.diff(ids[order]) == 0, order[1:], -1)
    return Chains(following, confidence)


def _open_pairs(
    indexed: DetectionIndex, chains: Chains, reach: float, plan: Round
) -> LinkCandidates:
    shortest = _SCRAP if plan.seconds > _SCRAP_REACH else 1
    crowd, fit = crowd_path(indexed, chains), chains.before + chains.after + 1 >= shortest
    if plan.seconds > _FAINT_REACH:
        fit &= np.bincount(chains.ids, indexed.detections.scores**4)[chains.ids] >= _FAINT
    tails = ends_at(indexed, chains, crowd, np.flatnonzero(fit & (chains.after == 0)), -1)
    heads = ends_at(indexed, chains, crowd, np.flatnonzero(fit & (chains.before == 0)), 1)
    return candidates(indexed, tails, heads, reach)


def judge_by(
    weights: Weights,
    indexed: DetectionIndex,
    chains: Chains,
    pairs: LinkCandidates,
    features: Array,
) -> Array:
    tails = chains.along(pairs.tails.rows, _LABEL_LAGS, -1)[0].T.take(pairs.i, 1)
    heads = chains.along(pairs.heads.rows, _LABEL_LAGS, 1)[0].T.take(pairs.j, 1)
    clash = indexed.detections.clash(tails, heads).sum(0) / len(_LABEL_LAGS)
    logits = in_blocks(partial(run, weights, "link"), features)[:, 0] - _CLASH * clash
    logits += colour_odds(indexed, chains, pairs)
    return marginal_odds(logits, pairs.i, pairs.j, lambda at, values: np.bincount(at, values)[at])


def marginal_odds(logits: Any, tails: Any, heads: Any, total: Any, xp: Any = np) -> Any:
    """The log-odds of each link in a random matching (Williams and Lau, 2014).

    Args:
        total: Gives each link the sum of some values over all links that share its end.
    """
    weight, from_head = xp.exp(logits.clip(-20, 20)), 1
    for _ in range(4):
        offer = weight * from_head
        from_tail = 1 / (1 + (total(tails, offer) - offer).clip(min=0))
        offer = weight * from_tail
        from_head = 1 / (1 + (total(heads, offer) - offer).clip(min=0))
    return logits + xp.log(from_tail * from_head)
