"""What a site says about tracks: where there are none, and how many individuals there are."""

import numpy as np
import pyarrow as pa
import shapely

from schemas.hashing import hash_value
from schemas.provenance import ModelRef, Source
from stages.common.boxes import Array, areas, boxes_of, centres
from stages.common.progress import log
from stages.description.spans import TrackSpans
from stages.site import Site
from stages.tables.columns import with_columns
from stages.tables.spool import Chunks

_INSIDE = 0.75
"""A box is in the ignored regions if this share of it is."""
_OUTSIDE = 0.5
"""Seconds. A track is kept if it is out of the ignored regions for so long, or half its life."""
_SIZE_RATIO = 2.0
"""An individual's box is within this factor of the usual size of those that move."""
_DOUBLED = 1.0
"""Seconds for which an individual may have two tracks at once."""
_LEAP_COST = 0.3
"""A leap of one box size between two tracks costs as much as so many seconds of lost boxes."""


def rules_of(site: Site, source: Source) -> ModelRef | None:
    """What stands for a site's rules in the recipe of tracks; None if it has none."""
    if not (site.ignore or site.individuals):
        return None
    regions = site.scaled_to(source.width, source.height).ignore
    return ModelRef("site.toml", hash_value([[z.corners for z in regions], site.individuals]))


def with_site_rules(chunks: Chunks, site: Site, source: Source) -> Chunks:
    site, rate = site.scaled_to(source.width, source.height), source.rate
    chunks = _without_ignored(chunks, site, rate) if site.ignore else chunks
    return _as_individuals(chunks, site.individuals, rate) if site.individuals else chunks


def _without_ignored(chunks: Chunks, site: Site, rate: float) -> Chunks:
    """Whole tracks go or stay, so that someone who walks past a television keeps one track."""
    region = shapely.union_all(
        [shapely.make_valid(shapely.Polygon(z.corners)) for z in site.ignore]
    )
    spans = TrackSpans.of(chunks())
    outside, counts = np.zeros((2, len(spans.ids)))
    for chunk in chunks():
        boxes, tracks = boxes_of(chunk), spans.find(chunk)
        shared = shapely.area(shapely.intersection(region, shapely.box(*boxes.T)))
        np.add.at(outside, tracks, shared < _INSIDE * areas(boxes))
        np.add.at(counts, tracks, 1)
    lives = (spans.lasts - spans.firsts + 1) / rate
    kept = outside / counts * lives >= np.minimum(_OUTSIDE, lives / 2)
    return lambda: (chunk.filter(kept[spans.find(chunk)]) for chunk in chunks())


def _as_individuals(chunks: Chunks, count: int, rate: float) -> Chunks:
    """Join tracks into the ids 1 to `count`. Things of another size, or that never move, follow."""
    spans = TrackSpans.of(chunks())
    first, last = np.zeros((2, len(spans.ids), 2))
    low, high = np.full_like(first, np.inf), np.full_like(first, -np.inf)
    sizes, boxes = np.zeros((2, len(spans.ids)))
    for chunk in chunks():
        tracks, frames = spans.find(chunk), chunk["frame"].to_numpy()
        places = centres(own := boxes_of(chunk))
        for end, at in ((first, spans.firsts), (last, spans.lasts)):
            end[tracks[frames == at[tracks]]] = places[frames == at[tracks]]
        np.minimum.at(low, tracks, places)
        np.maximum.at(high, tracks, places)
        np.add.at(sizes, tracks, np.sqrt(areas(own)).clip(1))
        np.add.at(boxes, tracks, 1)
    if not len(boxes):
        return chunks
    sizes, times = sizes / boxes, np.array([spans.firsts, spans.lasts + 1]) / rate
    has_moved, lives = np.hypot(*(high - low).T) > sizes / 2, times[1] - times[0]
    weights = lives * has_moved if has_moved.any() else lives
    size = np.quantile(sizes, 0.5, weights=weights, method="inverted_cdf")
    # A bowl is in view for all of the time, and would be the best candidate of all.
    is_fixture = ~has_moved & (lives > np.ptp(times) / 2)
    is_alike = abs(np.log(sizes / size)) < np.log(_SIZE_RATIO)
    rows = np.flatnonzero(is_alike & ~is_fixture)
    chains = [
        rows[own] for own in _chains(times[:, rows], first[rows] / size, last[rows] / size, count)
    ]
    still = np.flatnonzero(is_alike & is_fixture)
    chains += [still[[n]] for n in np.argsort(-lives[still])[: count - len(chains)]]
    ids, since = spans.ids + count, spans.firsts.copy()
    ids[rows] = 0
    for number, chain in enumerate(sorted(chains, key=lambda chain: chain[0]), 1):
        ids[chain], since[chain[1:]] = number, spans.lasts[chain[:-1]] + 1
    if len(chains) < count:
        log.warning("The site has %s individuals, and only %s were found.", count, len(chains))
    if strays := int((ids == 0).sum()):
        log.info("Left out %s tracks that are none of the %s individuals.", strays, count)

    def renamed(chunk: pa.Table) -> pa.Table:
        tracks = spans.find(chunk)
        kept = (ids[tracks] > 0) & (chunk["frame"].to_numpy() >= since[tracks])
        return with_columns(chunk, track_id=ids[tracks]).filter(kept)

    return lambda: map(renamed, chunks())


def _chains(times: Array, first: Array, last: Array, count: int) -> list[list[int]]:
    """At most `count` sequences of tracks that cover the most time with the shortest leaps.

    This is a minimum-cost flow, solved as an assignment: each track, and each of `count` sources,
    is given the track or the sink that comes after it. A track that is given itself is left out.
    """
    from scipy.optimize import linear_sum_assignment  # Importing it takes a third of a second.

    (begins, ends), tracks = times, len(first)
    gaps, leaps = begins - ends[:, None], np.linalg.norm(first - last[:, None], axis=2)
    links = _LEAP_COST * leaps / (1 + gaps.clip(0)) - gaps.clip(max=0)
    follows = (gaps >= -_DOUBLED) & (begins > begins[:, None]) & (ends > ends[:, None])
    costs = np.pad(np.where(follows, links, np.inf), (0, count))
    costs[:, :tracks] -= ends - begins
    costs[range(tracks), range(tracks)] = 0
    following, chains = linear_sum_assignment(costs)[1].tolist(), []
    for track in following[tracks:]:
        chains.append(list[int]())
        while track < tracks:
            chains[-1].append(track)
            track = following[track]
    return [chain for chain in chains if chain]
