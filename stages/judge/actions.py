"""Actions that only pixels show, and when in a track's life they happen."""

import numpy as np

from stages.common.boxes import Array, groups, sizes
from stages.judge.captions import POSTURES, is_brief, is_change, other_actions, postures
from stages.judge.evidence import Features
from stages.judge.looks import Looks, embed_phrases, margins, standing
from stages.judge.scene import Scene

_CLOSELY, _CLOSE_VIEWS = 3, 60
"""All views are embedded for this many of the likeliest tracks, within this many views in all."""
_PEAK = 0.25
"""An action is judged in this share of a track's views, those that show it best."""
_SHARPNESS = 40
"""Logits for each unit of the cosine between two captions."""
_CHANGE = 2
"""Windows: half of the time that a fall takes."""


def action(
    scene: Scene, looks: Looks, tracks: Array, prior: Array, actor: str, words: str
) -> tuple[Features, Array]:
    """Features for each of `tracks`, and for each window how far it is below its track's best.

    `prior` is each track's log-probability by the rest of the sentence.
    """
    captions = f"{actor} {words}", actor, other_actions(actor)
    first = margins(looks.space, looks.of(tracks), *captions)
    order = tracks[np.argsort(-(prior + first["odds"] / 2), kind="stable")]
    cheap = np.bincount(looks.owners, minlength=len(looks.seen))[order].cumsum() <= _CLOSE_VIEWS
    cheap[0] = True
    views, embeddings = looks.every_view(tracks, order[cheap][:_CLOSELY])
    each = margins(looks.space, embeddings, *captions)
    shown = (each["odds"] + each["gain"]) / 2
    found, profile = {name: np.zeros(len(tracks)) for name in each}, np.zeros(len(scene))
    ends, postural = np.append(scene.starts[1:], len(scene)), [actor, *postures(actor)]
    brief = float(_likeness(looks, captions[0], captions[2]) @ [*map(is_brief, captions[2])])
    shares = dict(zip(("doing", *POSTURES), _likeness(looks, captions[0], postural), strict=True))
    hints = _hints(scene, shares, brief)
    for place, (track, own) in enumerate(groups(looks.owners[views]).items()):
        best = own[np.argsort(-shown[own], kind="stable")[: int(np.ceil(_PEAK * len(own)))]]
        for name, values in each.items():
            found[name][place] = values[best].mean()
        windows = slice(scene.starts[track], ends[track])
        odds = np.interp(scene.windows.middles[windows], looks.frames[views[own]], shown[own])
        odds = _smooth(_rise(odds) if is_change(words) else odds)
        profile[windows] = _timing(odds + hints[windows], brief)
    seen = looks.trusted(tracks, found | {"standing": standing(found["odds"])})
    seen["brief"] = np.full(len(tracks), brief)
    seen["views"] = np.log(np.bincount(looks.owners[views])[tracks]) - 1
    return seen | (
        {} if actor in ("vehicle", "object") else _bearing(scene, tracks, shares)
    ), profile


def _likeness(looks: Looks, caption: str, others: list[str]) -> Array:
    """How like a caption each of the others is, as shares."""
    cosines = embed_phrases(looks.space, *others) @ embed_phrases(looks.space, caption)[0]
    return np.exp(_SHARPNESS * cosines) / np.exp(_SHARPNESS * cosines).sum()


def _bearing(scene: Scene, tracks: Array, shares: dict[str, float]) -> Features:
    """What boxes show of each track's body, times how like each of `POSTURES` the words are.

    So any wording of running asks for speed, and any wording of a fall for a box that flattens.
    """
    shape = np.log(np.divide(*sizes(scene.boxes).clip(1).T))
    pace = np.log(scene.speed / scene.heights + 0.1).clip(max=1.5)
    measures = {
        "pace": scene.mean(pace) + 1,
        "top pace": scene.best(pace),
        "width": scene.mean(shape) + 0.7,
        "change of shape": 2 * (scene.best(shape) + scene.best(-shape)).clip(max=1.5) - 1,
    }
    return {
        f"{name}, {posture}": 3 * share * values[tracks]
        for posture, share in shares.items()
        for name, values in measures.items()
    }


def _hints(scene: Scene, shares: dict[str, float], brief: float) -> Array:
    """Logits of when, by boxes: a brief action changes their size, and a gait moves them.

    A track's ends count for less, as a thing is half out of sight there.
    """
    before, after, sides = scene.shifted(-1), scene.shifted(1), np.log(sizes(scene.boxes).clip(1))

    def standardised(values: Array, least: float) -> Array:
        values = np.log((values[before] + 2 * values + values[after]) / 4 + least)
        values -= scene.mean(values)[scene.owners]
        return values / (np.sqrt(scene.mean(values**2))[scene.owners] + 0.3)

    resting = shares["standing"] + shares["sitting"] + shares["lying down"]
    gait = shares["running"] + shares["walking"] - resting
    places = np.arange(len(scene)) - scene.starts[scene.owners] + 0.5
    return (
        0.6 * brief * standardised(np.abs(sides[after] - sides[before]).sum(1) / 2, 0.03)
        + gait * standardised(scene.speed / scene.heights, 0.15)
        - 0.8 * np.abs(places / scene.mean(places)[scene.owners] - 1)
    )


def _rise(odds: Array) -> Array:
    """A picture shows a fall best when it is over. The fall is while the odds climb to that.

    >>> (_timing(_rise(np.array([0, 0, 0, 0, 2, 4, 4, 4, 4, 4])), 0) > 0).nonzero()[0].tolist()
    [3, 4, 5]
    """
    padded = np.pad(odds, _CHANGE, "edge")
    return padded[2 * _CHANGE :] - padded[: len(odds)]


def _smooth(odds: Array) -> Array:
    """Over about a second on each side, as one picture's odds are noisy."""
    return np.convolve(np.pad(odds, 3, "edge"), np.array([1, 6, 15, 20, 15, 6, 1]) / 64, "valid")


def _timing(shown: Array, brief: float) -> Array:
    """Above 0 in the windows that show it nearly as well as the best. Set on timed actions."""
    return shown - (shown.max() - max(1.5 - 0.7 * brief, 0.3 * np.ptp(shown)))
