"""Searching by sentence: `refer`'s own judge, on the most promising videos first."""

from collections import defaultdict
from collections.abc import Callable, Collection, Iterator, Sequence
from dataclasses import dataclass
from functools import partial
from itertools import islice
from typing import Any, NamedTuple

import numpy as np

from schemas.facts import Reading
from stages.archive.page import Section
from stages.common.boxes import Array
from stages.common.progress import log, progress, task
from stages.common.threads import in_threads
from stages.corrections.answers import Guidance, Judged
from stages.corrections.taught import Taught
from stages.description.logits import referred_tracks
from stages.description.summary import SUMMARY
from stages.description.windows import Windows, sigmoid, smooth_logits
from stages.intervals.fitting import runs
from stages.judge.evidence import SURE
from stages.judge.leaves import Leaves
from stages.judge.looks import Looks
from stages.language import Query, spell
from stages.refer.inquiry import Inquiry
from stages.search.index import Index
from stages.search.videos import Video, skipping_on_error
from stages.site import Site, site_of

_PATIENCE = 30
"""The search ends when this many videos in a row have added nothing to the best."""
_REVIEWS, _HITS_A_REVIEW = 20, 5
"""The most videos whose pictures models look at again, or one for every so many hits that are
wanted. Each takes about a third of a second."""
_SPARE = 3
"""The hits that are kept for review, as a multiple of those that are wanted."""


class SearchQuery(NamedTuple):
    sentence: str
    read: Callable[[Site, str], Query]
    verifier: str | None = None
    taught: Taught | None = None
    given: Collection[str] = ()
    """The sentences whose readings were given."""


@dataclass(eq=False)
class _Judged:
    """The best matches of one video."""

    video: Video
    reading: str
    unjudged: list[str]
    best: dict[int, float]
    """Each track's logit."""
    windows: Windows
    logits: Array
    times: Array
    """(windows, 2): of the first and last box."""
    step: int
    """Frames from one that was looked at to the next."""
    unverified: set[int]
    """The tracks whose logits are guesses, as their pictures have had no closer look."""
    decided: Collection[int] = ()


class _Hit(NamedTuple):
    logit: float
    track: int
    judged: _Judged

    @property
    def is_unverified(self) -> bool:
        return self.track in self.judged.unverified


def search_sentence(asked: SearchQuery, videos: Sequence[Video], top: int) -> Section:
    """The `top` matches, or with 0 all of them, from videos in order of promise.

    A review takes a hundred times as long as the rest, so only a possible hit gets one.
    """
    section, fruitless, least, hits = Section(), 0, 0.0, list[_Hit]()
    has_match: dict[Video, bool] = {}
    glance, doubtful = bool(top) and len(videos) > _most_reviews(top), 0
    for judged in progress(
        in_threads(partial(_judge_or_skip, asked, top, optimistic=True, glance=glance), videos),
        "Judging",
        len(videos),
    ):
        if judged is None:
            continue
        found = []
        with skipping_on_error(judged.video.folder):
            section.add(judged.video.columns, [], judged.reading, judged.unjudged)
            has_match[judged.video] = bool(judged.best)
            found = [hit for hit in _hits(judged) if hit.logit > least]
        hits, fruitless = hits + found, 0 if found else fruitless + 1
        if top and found:
            hits.sort(key=lambda hit: -hit.logit)
            sure = (hit.logit for hit in hits if not hit.is_unverified)
            spare = [hit.logit for hit in hits[_SPARE * top :]]
            least = max([*islice(sure, top - 1, top), *spare[:1]], default=0)
            hits = [hit for hit in hits if hit.logit >= least]
        doubtful += bool(found) and all(hit.is_unverified for hit in found)
        if top and (fruitless >= _PATIENCE or doubtful >= 2 * _most_reviews(top)):
            break
    if section.asked < len(videos):
        log.info(
            '"%s": the %s likeliest of %s videos were judged. --top 0 judges them all.',
            *(asked.sentence, section.asked, len(videos)),
        )
    tracks = defaultdict[_Judged, list[int]](list)
    for hit in _reviewed(asked, hits, top):
        tracks[hit.judged].append(hit.track)
    for judged, ids in tracks.items():
        with skipping_on_error(judged.video.folder):
            section.rows += [*_rows(asked.sentence, judged, ids)]
    section.is_cut = 0 < top <= len(section.rows)
    with_rows = {judged.video for judged in tracks}
    section.unmatched = [  # If only the best are given, a video with no row may have a match.
        video.columns
        for video in has_match
        if not (video in with_rows or (section.is_cut and has_match[video]))
    ]
    return section


def _most_reviews(top: int) -> int:
    return max(_REVIEWS, top // _HITS_A_REVIEW)


def _reviewed(asked: SearchQuery, hits: list[_Hit], top: int) -> list[_Hit]:
    """The best hits, once the verifier has seen those that need it, or has seen many."""
    fruitless, reviews = 0, 0
    with task("Reviewing", None) as advance:
        while doubts := dict.fromkeys(
            hit.judged for hit in hits[: top or None] if hit.is_unverified
        ):
            if top and (fruitless >= _PATIENCE or reviews >= _most_reviews(top)):
                log.warning(
                    '"%s": the %s likeliest videos got a closer look, and other hits that need '
                    "one are left out. A larger --top looks at more, and --top 0 at all.",
                    *(asked.sentence, reviews),
                )
                break
            due = dict.fromkeys(islice(doubts, 1 if top else None))  # One may settle the best.
            hits = [hit for hit in hits if hit.judged not in due]
            for doubt in due:
                found = _hits(_judge_or_skip(asked, top, doubt.video, optimistic=False))
                fruitless = (
                    0 if any(hit.track in doubt.unverified for hit in found) else fruitless + 1
                )
                hits, reviews = hits + found, reviews + 1
                advance(1)
            hits.sort(key=lambda hit: -hit.logit)
    return [hit for hit in hits if not hit.is_unverified][: top or None]


def _hits(judged: _Judged | None) -> list[_Hit]:
    return [_Hit(logit, track, judged) for track, logit in judged.best.items()] if judged else []


def _judge_or_skip(asked: SearchQuery, top: int, video: Video, **how: bool) -> _Judged | None:
    with skipping_on_error(video.folder):
        return _judge(asked, video, top, **how)
    return None


class _Glance(Looks):
    """It embeds no new picture, and notes whether it was asked to."""

    has_skipped = False

    def every_view(self, tracks: Array, closely: Array) -> tuple[Array, Array]:
        self.has_skipped |= bool(len(closely))
        return super().every_view(tracks, closely[:0])


def _judge(
    asked: SearchQuery, video: Video, top: int, *, optimistic: bool, glance: bool = False
) -> _Judged:
    tracks = referred_tracks(video.described)
    first = looks = Index(video.folder).looks(video.described, _Glance if glance else Looks)
    site, guidance = site_of(tracks, video.site), Guidance(tracks, asked.taught, asked.given)
    queries = {text: asked.read(site, text) for text in guidance.to_judge(asked.sentence)}
    inquiry = Inquiry(
        looks,
        tracks,
        [*queries.values()],
        site,
        asked.verifier,
        may_look=False,
        optimistic=optimistic,
    )
    looks, judged, unverified = inquiry.leaves.looks, {}, set[int]()
    for text, query in queries.items():
        verdicts, unjudged = inquiry.judge(query)
        reading = Reading(
            text=spell(inquiry.settled(query)), tree=query.to_json(), unjudged=unjudged
        )
        judged[text] = Judged(np.max([each.verdict.logits for each in verdicts], 0), reading)
        for each in verdicts if optimistic else ():
            unverified.update(looks.description.track_ids[each.verdict.verified].tolist())
    if guidance.revision(asked.sentence):
        looks, judged, _ = guidance.widened(looks, judged, [asked.sentence])
        judged[asked.sentence] = Judged(*guidance.corrected(asked.sentence, looks, judged)[:2])
    decided, (logits, reading) = {*guidance.decided(asked.sentence)}, judged[asked.sentence]
    scene = inquiry.leaves.scene if looks is inquiry.leaves.looks else Leaves(looks).scene
    logits, spare = logits.astype(np.float32), len(unverified - decided)
    if getattr(first, "has_skipped", False):
        unverified = set(scene.description.track_ids.tolist())
    logits[~video.in_period(*scene.times)] = -SURE
    logits = smooth_logits(scene.windows, logits)
    best, ids = scene.best(logits), scene.description.track_ids
    rows = np.argsort(-best, kind="stable")[: (best > 0).sum()][: top + spare if top else None]
    kept = np.flatnonzero(np.isin(scene.owners, rows))
    table = scene.description.window_table
    times = np.column_stack([table[name].to_numpy()[kept] for name in ("from", "to")])
    scores = dict(zip(ids[rows].tolist(), best[rows].tolist(), strict=True))
    said, own = (video, reading["text"], reading["unjudged"]), (scene.windows[kept], logits[kept])
    return _Judged(*said, scores, *own, times, scene.step, unverified - decided, decided)


def _rows(sentence: str, judged: _Judged, ids: list[int]) -> Iterator[dict[str, Any]]:
    """The rows that `refer` would give, if a track has a box in each frame of its windows."""
    windows = judged.windows
    for track in ids:
        own = slice(*windows.track_ids.searchsorted([track, track + 1]))
        ends = np.column_stack([windows.firsts[own], windows.lasts[own]])
        frames = np.concatenate([np.arange(first, last + 1, judged.step) for first, last in ends])
        near, far, share = windows.blend(np.full(len(frames), track), frames)
        logits = judged.logits[near] * (1 - share) + judged.logits[far] * share
        spans = frames[runs(logits >= min(logits.max(), 1e-9)) - np.array([0, 1])]
        times = np.interp(spans, ends.ravel(), judged.times[own].ravel()).astype(object)
        spells = np.hstack([spans.astype(object), np.where(times == times, times, None)]).tolist()
        (first, _, start, _), (_, last, _, end) = spells[0], spells[-1]
        row = sentence, track, windows.labels[own][0], start, end, first, last
        relevance = float(np.float32(sigmoid(logits.max())))
        yield judged.video.row(
            dict(zip(SUMMARY.names, (*row, relevance), strict=True), spells=spells)
            | {"decided": track in judged.decided}
        )
