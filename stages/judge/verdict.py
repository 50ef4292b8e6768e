"""From a subject's evidence to each track's log-odds of being meant, and when."""

from collections.abc import Callable
from dataclasses import dataclass

import numpy as np

from stages.common.boxes import Array, areas
from stages.description.windows import smooth_logits
from stages.judge.appeal import appeal
from stages.judge.contest import sentence_features, verdict_features
from stages.judge.evidence import SURE, Evidence, Features, all_of
from stages.judge.leaves import Leaves
from stages.judge.pairs import pairs_of
from stages.judge.review import review
from stages.judge.ruling import SURE_ODDS, rule
from stages.judge.scene import Scene
from stages.language.tree import Subject
from stages.models.verifier import is_strong

HOPELESS = -6.0
"""The log-odds below which a track gets no verdict."""
_BRIEFEST_SECONDS = 0.2
"""A detector's track that is briefer than this never matches."""
_SAME_BOX = 0.6
"""The IoU above which two tracks' boxes are of one thing."""
_CLOSE = 0.5
"""Logits. An exact answer is unsure if a track's noun is this near to even odds."""
_BEYOND_LOOKS = 1.5
"""Logits that a place or a motion can add to how well a track's looks fit."""
_FAR_MISS = -2.5
"""The logit below which a track leaves no doubt, however unsure the answer is about others."""
_FIRM = 1.5
"""Logits. If a track's noun is nearer than this to even odds, the fitted status has a say too."""


@dataclass(frozen=True)
class Candidates:
    """The tracks that nothing rules out for a subject, and all that their ruling needs."""

    leaves: Leaves
    subject: Subject
    evidence: Evidence
    tracks: Array
    peaks: Array
    """For each of `tracks`, the window in which it fits best."""
    odds: Array
    """For each of `tracks`, the log-odds by its own evidence."""

    def features(self) -> tuple[Features, Features]:
        """Of each track, and of the sentence."""
        given = self.leaves, self.subject, self.evidence, self.odds, self.peaks, self.tracks
        own = verdict_features(*given) if len(self.tracks) else {}
        return own, sentence_features(self.leaves, self.subject, len(self.tracks))

    def review(self, logits: Array) -> tuple[Array, Features]:
        return review(self.leaves, self.subject, self.evidence, self.tracks, self.peaks, logits)


@dataclass(frozen=True)
class Verdict:
    logits: Array
    """For each window."""
    timing: Array
    """For each window, above 0 if it would match were its track meant."""
    track_logits: Array
    """For each track, the log-odds that it is meant."""
    peaks: Array
    """For each track, the window in which it fits best."""
    is_sure: bool
    candidates: Candidates
    verified: Array
    """The tracks that a verifier was asked about."""


def decide(
    leaves: Leaves,
    subject: Subject,
    evidence: Evidence,
    is_settled: bool = False,
    words: str = "",
    limit: Evidence | None = None,
    by_looks: Callable[[], Array | None] = lambda: None,
) -> Verdict:
    """If boxes have settled all but the noun, each track that fits matches, whatever its rivals.

    A `limit`, such as a zone, picks among the matches. `by_looks` gives each track's logit for
    the subject's looks alone: where some track has those, none that is far from them matches.
    A stronger verifier is asked whether a track fits the `words`.
    """
    scene = leaves.scene
    timing, gate, peaks, odds = _best_moments(scene, evidence)
    candidates = _candidates(leaves, subject, evidence, gate, peaks, odds)
    logits, is_sure, reviewed = _weighed(candidates, is_settled)
    tracks, verified = candidates.tracks, candidates.tracks[reviewed]
    if (logits > 0).any() and (alone := by_looks()) is not None and alone.max() > 0:
        capped = np.minimum(logits, alone[tracks] + _BEYOND_LOOKS)
        logits, is_sure = capped, is_sure and bool(((capped > 0) == (logits > 0)).all())
    if limit is not None:
        timing, gate, peaks, odds = _best_moments(scene, all_of([evidence, limit]))
        best, kept = logits.max(initial=-np.inf), gate[peaks[tracks]] >= 0
        tracks, logits = tracks[kept], (logits + odds[tracks] - candidates.odds)[kept]
        is_sure = _is_sure_within(logits.max(initial=-np.inf), best, is_sure)
        verified = np.intersect1d(verified, tracks)
    if is_strong(leaves.verifier) and not is_settled:
        logits, shown, is_firm = appeal(leaves, words, tracks, logits, timing)
        is_sure, verified = is_sure if is_firm is None else is_firm, tracks[shown]
    track_logits = np.minimum(odds, HOPELESS)
    track_logits[tracks] = logits
    track_logits = _without_duplicates(scene, track_logits.clip(-2 * SURE, SURE))
    # A track that is meant matches while its changing parts hold, or else while they come nearest.
    timing = np.where(gate < 0, -SURE, timing)
    best = scene.best(timing)
    timing = timing - np.minimum(best - 0.5, 0)[scene.owners] * (best <= 0)[scene.owners]
    scale = np.maximum(track_logits / np.maximum(scene.best(timing), 0.1), 1)
    logits = np.minimum(track_logits[scene.owners], timing * scale[scene.owners])
    logits = logits.clip(-2 * SURE, SURE)
    return Verdict(logits, timing, track_logits, peaks, is_sure, candidates, verified)


def unreviewed(leaves: Leaves, subject: Subject, evidence: Evidence) -> Array:
    """Each track's logit, with no second opinion."""
    _, gate, peaks, odds = _best_moments(leaves.scene, evidence)
    candidates = _candidates(leaves, subject, evidence, gate, peaks, odds)
    logits = odds.clip(max=HOPELESS)
    logits[candidates.tracks] = rule(leaves.networks, *candidates.features()).logits
    return logits


def _candidates(
    leaves: Leaves, subject: Subject, evidence: Evidence, gate: Array, peaks: Array, odds: Array
) -> Candidates:
    tracks = np.flatnonzero((gate[peaks] >= 0) & (odds > HOPELESS) & ~_too_brief(leaves.scene))
    return Candidates(leaves, subject, evidence, tracks, peaks[tracks], odds[tracks])


def _best_moments(scene: Scene, evidence: Evidence) -> tuple[Array, Array, Array, Array]:
    """Each window's timing and gate; and each track's best window, and its log-odds there."""
    timing, gate = (
        smooth_logits(scene.windows, each.clip(-SURE, SURE))
        for each in (evidence.timing, evidence.gate)
    )
    own = smooth_logits(scene.windows, evidence.logits)
    merit = own + np.minimum(timing, 0) / 100 - 100 * (gate < 0)
    tops = np.flatnonzero(merit == scene.best(merit)[scene.owners])
    peaks = tops[tops.searchsorted(scene.starts)]
    return timing, gate, peaks, own[peaks]


def _is_sure_within(within: float, anywhere: float, is_sure: bool) -> bool:
    """From the best logit within a limit and without it. A whole answer may have weak matches."""
    return bool(
        within < min(_FAR_MISS, anywhere) or (is_sure and not 0 < within < min(SURE_ODDS, anywhere))
    )


def _weighed(candidates: Candidates, is_settled: bool) -> tuple[Array, bool, Array]:
    """Their logits, whether the answer is sure, and the rows of those that were reviewed."""
    leaves, odds, nobody = candidates.leaves, candidates.odds, np.empty(0, int)
    if is_settled and not candidates.evidence.terms:
        return odds, True, nobody
    reviews = leaves.reviews and not is_strong(leaves.verifier)
    features, sentence = candidates.features()
    ruling = rule(leaves.networks, features, sentence, candidates.review if reviews else None)
    verified = ruling.steps["review"][0] if "review" in ruling.steps else nobody
    if not is_settled:
        logits = _one_rank(candidates, ruling.logits)
        is_sure = ruling.sureness >= SURE_ODDS and not _rests_on_unseen_writing(candidates, logits)
        return logits, bool(is_sure), verified
    logits = np.maximum(ruling.logits, odds)
    is_firm = (np.abs(odds) > _FIRM).all() if len(odds) else sentence["all ruled out"][0]
    is_trusted = is_firm or ruling.sureness >= SURE_ODDS
    return logits, bool(is_trusted and (np.abs(logits) > _CLOSE).all()), verified


def _rests_on_unseen_writing(candidates: Candidates, logits: Array) -> bool:
    """Words may be too small to read, or on a side that no picture shows."""
    signs = {term.sign for term in candidates.evidence.terms if term.leaf == "writing"}
    return (-1 if (logits > 0).any() else 1) in signs


def _one_rank(candidates: Candidates, logits: Array) -> Array:
    """A ranking's winner may match, or its runner-up, and never both."""
    for term in (term for term in candidates.evidence.terms if term.leaf == "rank" and len(logits)):
        is_second = term.features["hold"][candidates.peaks] <= 0
        logits = np.where(is_second == is_second[logits.argmax()], logits, logits.clip(max=-_CLOSE))
    return logits


def _too_brief(scene: Scene) -> Array:
    """Whether each is a detector's track of a moment, in footage that could have shown more."""
    (begins, ends), (start, end) = scene.lifetimes.T, scene.extent
    frame = scene.step / scene.rate
    guessed = "frames" in scene.description.facts and scene.description.source.fps is not None
    return (ends - begins < max(_BRIEFEST_SECONDS, 1.5 * frame)) & (
        guessed and frame < 0.5 and end - start > 1
    )


def _without_duplicates(scene: Scene, track_logits: Array) -> Array:
    """Of two matches that share their boxes for most of one's life, the likelier stands."""
    if "vocabulary" not in scene.description.facts:
        return track_logits
    matched, lengths = (track_logits > 0)[scene.owners], scene.total(np.ones(len(scene)))
    keys = [np.empty(0, int)]
    for pairs in pairs_of(scene, matched, matched):
        shared = pairs.shared
        union = areas(pairs.boxes) + areas(pairs.marks) - shared
        same = (pairs.a < pairs.b) & (shared > _SAME_BOX * union)
        keys.append(scene.owners[pairs.a[same]] * len(track_logits) + scene.owners[pairs.b[same]])
    track_logits = track_logits.copy()
    for key, count in zip(*np.unique(np.concatenate(keys), return_counts=True), strict=True):
        pair = divmod(key, len(track_logits))
        weaker, stronger = sorted(pair, key=lambda track: (lengths[track], track_logits[track]))
        if count > 0.6 * lengths[weaker] and track_logits[stronger] > 0:
            track_logits[weaker] = -1.0
    return track_logits
