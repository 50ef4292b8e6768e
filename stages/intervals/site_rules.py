"""What a site says about tracks: where there are none, and how many individuals there are."""

import numpy as np
import shapely

from schemas.hashing import hash_value
from schemas.provenance import ModelRef, Source
from stages.common.boxes import areas, boxes_of
from stages.description.spans import TrackSpans
from stages.intervals.individuals import as_individuals
from stages.site import Site
from stages.tables.spool import Chunks

_INSIDE = 0.75
"""A box is in the ignored regions if this share of it is."""
_OUTSIDE = 0.5
"""Seconds. A track is kept if it is out of the ignored regions for so long, or half its life."""


def rules_of(site: Site, source: Source) -> ModelRef | None:
    """What stands for a site's rules in the recipe of tracks; None if it has none."""
    if not (site.ignore or site.individuals):
        return None
    regions = site.scaled_to(source.width, source.height).ignore
    return ModelRef("site.toml", hash_value([[z.corners for z in regions], site.individuals]))


def with_site_rules(chunks: Chunks, site: Site, source: Source) -> Chunks:
    chunks = without_ignored(chunks, site, source) if site.ignore else chunks
    return as_individuals(chunks, site.individuals, source.rate) if site.individuals else chunks


def without_ignored(chunks: Chunks, site: Site, source: Source) -> Chunks:
    """Whole tracks go or stay, so that someone who walks past a television keeps one track."""
    zones = site.scaled_to(source.width, source.height).ignore
    region = shapely.union_all([shapely.make_valid(shapely.Polygon(z.corners)) for z in zones])
    spans = TrackSpans.of(chunks())
    outside, counts = np.zeros((2, len(spans.ids)))
    for chunk in chunks():
        boxes, tracks = boxes_of(chunk), spans.find(chunk)
        shared = shapely.area(shapely.intersection(region, shapely.box(*boxes.T)))
        np.add.at(outside, tracks, shared < _INSIDE * areas(boxes))
        np.add.at(counts, tracks, 1)
    lives = (spans.lasts - spans.firsts + 1) / source.rate
    kept = outside / counts * lives >= np.minimum(_OUTSIDE, lives / 2)
    return lambda: (chunk.filter(kept[spans.find(chunk)]) for chunk in chunks())
