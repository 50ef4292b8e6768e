"""Searching by sentence: `refer`'s own judge, on the most promising videos first."""

from collections.abc import Sequence
from dataclasses import dataclass, field
from functools import cache
from typing import Any

import numpy as np
import pyarrow as pa

from schemas.artifact import Artifact
from schemas.errors import RmotError
from stages.archive.page import Section
from stages.common.boxes import Array
from stages.common.progress import log, progress
from stages.common.site import Site, site_of
from stages.common.tracks.logits import FOUND, Logits, referred_tracks
from stages.common.tracks.summary import summarise_chunks
from stages.common.tracks.windows import Windows, smooth_logits
from stages.refer.inquiry import Inquiry
from stages.refer.judging.evidence import SURE
from stages.refer.language import Query, read, spell
from stages.search.videos import Video

_PATIENCE = 20
"""The search ends when this many videos in a row have added nothing to the best."""


@cache
def reading(sentence: str, site: Site) -> Query:
    return read([sentence], site)[0]


@dataclass
class _Judged:
    """The matching tracks of one video."""

    video: Video
    tracks: Artifact
    found: pa.Table | None
    windows: Windows
    logits: Array
    best: dict[int, float] = field(default_factory=dict)


def search_sentence(sentence: str, videos: Sequence[Video], top: int) -> Section:
    """The `top` matches, or with 0 all of them, from videos in order of promise."""
    section, fruitless = Section(), 0
    hits: list[tuple[float, int, _Judged]] = []
    for video in progress(videos, "Judging", len(videos)):
        try:
            judged = _judge(sentence, video, section)
        except RmotError as error:
            log.warning("%s is left out. %s", video.folder, error)
            continue
        hits += [(logit, track, judged) for track, logit in judged.best.items()]
        hits = sorted(hits, key=lambda hit: -hit[0])[: top or None]
        fruitless = 0 if any(hit[2] is judged for hit in hits) else fruitless + 1
        if top and fruitless >= _PATIENCE:
            break
    if section.asked < len(videos):
        log.info(
            '"%s": the %s likeliest of %s videos were judged. --top 0 judges them all.',
            *(sentence, section.asked, len(videos)),
        )
    for judged in {id(judged): judged for _, _, judged in hits}.values():
        section.rows += _rows(sentence, judged, [t for _, t, own in hits if own is judged])
    return section


def _judge(sentence: str, video: Video, section: Section) -> _Judged:
    tracks = referred_tracks(video.described)
    query = reading(sentence, site := site_of(tracks, video.site))
    inquiry = Inquiry(video.description(), tracks, [query], site=site, may_look=False)
    (verdicts, unjudged), scene = inquiry.judge(query), inquiry.leaves.scene
    logits = np.max([each.verdict.logits for each in verdicts], 0).astype(np.float32)
    logits[~video.in_period(*scene.times)] = -SURE
    best = scene.best(smooth_logits(scene.windows, logits))
    ids = scene.description.track_ids
    section.add(video.footage.columns, [], spell(query), unjudged)
    del section.unmatched[len(section.unmatched) - bool((best > 0).any()) :]
    matched = dict(zip(ids[best > 0].tolist(), best[best > 0].tolist(), strict=True))
    kept = (best > 0)[scene.owners]
    found = inquiry.found.get(FOUND)
    return _Judged(video, tracks, found, scene.windows[kept], logits[kept], matched)


def _rows(sentence: str, judged: _Judged, ids: list[int]) -> list[dict[str, Any]]:
    """As `refer` would give them, from the boxes of those tracks."""
    kept = np.isin(judged.windows.track_ids, ids)
    logits = Logits(judged.windows[kept], [sentence], None)
    logits.put(0, judged.logits[kept])
    rows = summarise_chunks(logits.score_rows(judged.tracks, judged.found, only=ids), [sentence])
    return [judged.video.footage.row(row) for row in rows.to_pylist()]
