"""Joining tracks into a known number of individuals, by their paths alone.

A tracker that loses one animal for a second may go on with another that looks the same. So tracks
are cut wherever they were lost, and all the pieces are joined again at once.
"""

from typing import NamedTuple

import numpy as np
import pyarrow as pa

from stages.common.boxes import Array, areas, boxes_of, centres
from stages.common.progress import log
from stages.description.spans import TrackSpans
from stages.tables.columns import with_columns
from stages.tables.spool import Chunks

_SIZE_RATIO = 2.0
"""An individual's box is within this factor of the usual size of those that move."""
_BRIEF = 0.5
"""Seconds. A briefer track that is none of the individuals is a false box, whatever its size."""
_LOST = 0.15
"""Seconds with no box, after which a track is cut."""
_DOUBLED = 1.0
"""Seconds for which an individual may have two tracks at once."""
_HEADING = 0.4
"""Seconds at each end of a piece from which its velocity is taken."""
_PERSISTENCE = 1.0
"""Seconds for which an unseen individual is taken to keep its velocity."""
_JITTER, _WANDER = 0.3, 0.4
"""Box sizes by which it may be found away from there: at once, and for each second unseen."""
_TURN = 2.0
"""Box sizes a second by which its velocity may change: at once, and for each second unseen."""
_LEAP_COST = 0.1
"""Seconds of lost boxes that cost as much as one nat of surprise at a join."""


class _Pieces(NamedTuple):
    """The unbroken parts of all tracks, in order of track and then of time."""

    tracks: Array
    """Counted from 0."""
    firsts: Array
    lasts: Array

    def find(self, tracks: Array, frames: Array) -> Array:
        """Each box's piece. A box that fills a gap has the piece before it."""
        return (
            np.searchsorted((self.tracks << 32) + self.firsts, (tracks << 32) + frames, "right") - 1
        )


class _Ends(NamedTuple):
    """Of each piece, the first end and then the last."""

    times: Array
    places: Array
    velocities: Array


def as_individuals(chunks: Chunks, count: int, rate: float) -> Chunks:
    """Join tracks into the ids 1 to `count`. Things of another size, or that never move, follow."""
    spans = TrackSpans.of(chunks())
    if not len(spans.ids):
        return chunks
    lives = (spans.lasts + 1 - spans.firsts) / rate
    size, is_alike, is_fixture = _sorts(chunks, spans)
    is_candidate = is_alike & ~is_fixture
    pieces = _pieces(chunks, spans, is_candidate, rate)
    rows, ends = np.flatnonzero(is_candidate[pieces.tracks]), _ends(chunks, spans, pieces, rate)
    ends = _Ends(ends.times[:, rows], ends.places[:, rows] / size, ends.velocities[:, rows] / size)
    chains = [rows[own] for own in _chains(ends, count)]
    still = np.flatnonzero((is_alike & is_fixture)[pieces.tracks])
    chains += [still[[n]] for n in np.argsort(-lives[pieces.tracks[still]])[: count - len(chains)]]
    ids = np.where(is_candidate | (lives < _BRIEF), 0, spans.ids + count)[pieces.tracks]
    since, until = pieces.firsts.copy(), pieces.lasts.copy()
    chains.sort(key=lambda chain: pieces.firsts[chain[0]])
    for number, chain in enumerate(chains, 1):
        before, after = chain[:-1], chain[1:]
        ids[chain], since[after] = number, pieces.lasts[before] + 1
        # Where the tracker made the same join, the boxes with which it filled the gap stay.
        agreed = before[(after == before + 1) & (pieces.tracks[before] == pieces.tracks[after])]
        until[agreed] = pieces.firsts[agreed + 1]
    if len(chains) < count:
        log.warning("The site has %s individuals, and only %s were found.", count, len(chains))
    if strays := len(spans.ids) - len(np.unique(pieces.tracks[ids > 0])):
        log.info("Left out %s tracks that are none of the %s individuals.", strays, count)

    def renamed(chunk: pa.Table) -> pa.Table:
        frames = chunk["frame"].to_numpy()
        own = pieces.find(spans.find(chunk), frames)
        kept = (ids[own] > 0) & (frames >= since[own]) & (frames <= until[own])
        return with_columns(chunk, track_id=ids[own]).filter(kept)

    return lambda: map(renamed, chunks())


def _sorts(chunks: Chunks, spans: TrackSpans) -> tuple[float, Array, Array]:
    """The individuals' size, which tracks have about that size, and which are fixtures."""
    low, high = np.full((2, len(spans.ids), 2), [[[np.inf]], [[-np.inf]]])
    sizes, boxes = np.zeros((2, len(spans.ids)))
    for chunk in chunks():
        tracks, own = spans.find(chunk), boxes_of(chunk)
        np.minimum.at(low, tracks, centres(own))
        np.maximum.at(high, tracks, centres(own))
        np.add.at(sizes, tracks, np.sqrt(areas(own)).clip(1))
        np.add.at(boxes, tracks, 1)
    sizes, lives = sizes / boxes, spans.lasts + 1 - spans.firsts
    has_moved = np.hypot(*(high - low).T) > sizes / 2
    weights = lives * has_moved if has_moved.any() else lives
    size = float(np.quantile(sizes, 0.5, weights=weights, method="inverted_cdf"))
    # A bowl is in view for all of the time, and would be the best candidate of all.
    is_fixture = ~has_moved & (lives > (spans.lasts.max() + 1 - spans.firsts.min()) / 2)
    return size, abs(np.log(sizes / size)) < np.log(_SIZE_RATIO), is_fixture


def _pieces(chunks: Chunks, spans: TrackSpans, may_cut: Array, rate: float) -> _Pieces:
    count = len(spans.ids)
    seen_at, cuts = spans.firsts.astype(int), [np.c_[range(count), spans.firsts, spans.firsts]]
    for chunk in chunks():
        seen = chunk.filter(~chunk["interpolated"].to_numpy()).sort_by("track_id")
        if not len(seen):
            continue
        tracks, frames = spans.find(seen), seen["frame"].to_numpy()
        before = np.where(np.diff(tracks, prepend=-1), seen_at[tracks], np.roll(frames, 1))
        was_lost = frames - before - np.median(frames - before) > _LOST * rate
        cuts.append(np.c_[tracks, frames, before][was_lost & may_cut[tracks]])
        np.maximum.at(seen_at, tracks, frames)
    tracks, firsts, before = np.unique(np.vstack(cuts), axis=0).T
    is_last = np.diff(tracks, append=count) > 0
    return _Pieces(tracks, firsts, np.where(is_last, spans.lasts[tracks], np.roll(before, -1)))


def _ends(chunks: Chunks, spans: TrackSpans, pieces: _Pieces, rate: float) -> _Ends:
    """The velocity is from the mean of the boxes near an end to the end itself."""
    at = np.array([pieces.firsts, pieces.lasts])
    places, sums = np.zeros((*at.shape, 2)), np.zeros((*at.shape, 4))
    for chunk in chunks():
        frames, found = chunk["frame"].to_numpy(), centres(boxes_of(chunk))
        own = pieces.find(spans.find(chunk), frames)
        for end, lags in enumerate((frames - at[:, own]) / rate):
            places[end, own[lags == 0]] = found[lags == 0]
            near = (abs(lags) <= _HEADING) & (frames <= pieces.lasts[own])
            np.add.at(sums[end], own[near], np.c_[found, lags, np.ones(len(lags))][near])
    means = sums[..., :3] / sums[..., 3:]
    lags = means[..., 2:]
    # A brief piece says little of its velocity, which is drawn towards 0.
    velocities = (means[..., :2] - places) * lags / (lags**2 + (_HEADING / 5) ** 2)
    return _Ends((at + np.array([[0], [1]])) / rate, places, velocities)


def _chains(ends: _Ends, count: int) -> list[Array]:
    """At most `count` sequences of pieces that cover the most time with the likeliest joins.

    This is a minimum-cost flow, solved as an assignment: each piece, and each of `count` sources,
    is given the piece or the sink that comes after it. A piece that is given itself is left out.
    """
    from scipy.optimize import linear_sum_assignment  # Importing it takes a third of a second.

    (begins, stops), pieces = ends.times, ends.times.shape[1]
    costs = np.zeros((pieces + count, pieces + count))
    for piece, stop in enumerate(stops):
        gaps = begins - stop
        follows = (gaps >= -_DOUBLED) & (begins > begins[piece]) & (stops > stop)
        joins = _LEAP_COST * _surprise(ends, piece, gaps.clip(0)) - gaps.clip(max=0)
        costs[piece, :pieces] = np.where(follows, joins, np.inf)
    costs[:, :pieces] -= stops - begins
    costs[range(pieces), range(pieces)] = 0
    following, chains = linear_sum_assignment(costs)[1].tolist(), []
    for piece in following[pieces:]:
        chains.append(list[int]())
        while piece < pieces:
            chains[-1].append(piece)
            piece = following[piece]
    return [np.array(chain) for chain in chains if chain]


def _surprise(ends: _Ends, piece: int, gaps: Array) -> Array:
    """For each piece, the negative log-likelihood of its start, if it goes on from this one.

    Each of the two is carried on for half of the gap. What is left has Student's t distribution,
    as an animal sometimes darts.
    """
    carried = _PERSISTENCE * -np.expm1(-gaps / 2 / _PERSISTENCE)
    leaps = ends.places[0] - ends.places[1, piece]
    leaps -= carried[:, None] * (ends.velocities[0] + ends.velocities[1, piece])
    spread, turns = _JITTER + _WANDER * gaps, ends.velocities[0] - ends.velocities[1, piece]
    errors = np.c_[leaps / spread[:, None], turns / (_TURN * (1 + gaps[:, None]))]
    return 3 * np.log1p((errors**2).sum(1) / 4) + 2 * np.log(spread / _JITTER)
