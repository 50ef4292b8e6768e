"""The leaves that geometry judges: how far each measure is trusted, and may be overruled."""

from collections.abc import Iterator, Sequence
from dataclasses import replace

import numpy as np

from stages.common.boxes import Array, sizes
from stages.judge import captions
from stages.judge.evidence import SURE, Evidence, Features, Term, weigh
from stages.judge.leaves import Leaves, Target
from stages.judge.motions import MOTIONS, backwards, facing, seen_long_enough, tininess
from stages.judge.scene import Scene
from stages.language import tree
from stages.models.kind_space import log_sum

_MOTION_LEAVES = {
    "moving": ("moving", "still"),
    "speed": ("fast", "slow", "faster", "slower", "slowing", "speeding up", "stopping", "starting"),
    "turn": ("turning", "turning left", "turning right", "turning back", "reversing"),
    "visibility": ("entering", "leaving", "hidden", "returning", "passed"),
    "sway": ("up and down", "back and forth", "rising", "sinking"),
    "depth": ("towards", "away"),
}
"""Any other motion is a "direction"."""
ROUGH = {how for leaf in ("speed", "turn", "sway") for how in _MOTION_LEAVES[leaf]}
"""Motions that boxes often fail to show."""
_SLACK_SHARES = {"moving": (0.05, 1.85)} | dict.fromkeys(
    ("speed", "turn", "sway", "direction"), (0.4, 1.85)
)
"""Of a leaf's slack, before a fixed camera and a very shaky one."""
_SUBTLE = {1: ("still", "slow", "slowing", "speeding up", "stopping"), -1: ("moving", "fast")}
"""Motions that a brief view of a tiny box cannot show, when asked (1) or denied (-1)."""


def motion(leaves: Leaves, target: Target, how: tree.How, sign: int) -> Evidence:
    scene = leaves.scene
    if how == "reversing":
        logits = np.maximum(leaves.motion(how), backwards(scene, _from_behind(leaves, target)))
    elif how in MOTIONS:
        logits = leaves.motion(how)
    else:
        logits = facing(scene, how, _from_behind(leaves, target))
    leaf = next((leaf for leaf, hows in _MOTION_LEAVES.items() if how in hows), "direction")
    extra = {"speck": tininess(scene)}
    if leaf == "moving":
        gait = sign * (1 if how == "moving" else -1) * _gait(leaves, target)
        extra |= {"gait": gait, "gait, shaky": gait * scene.camera_shake}
    if leaf == "depth":
        way = sign * (1 if how == "towards" else -1)
        extra |= {name: way * values for name, values in _nearing(leaves, target).items()}
    evidence = measure(leaves, leaf, logits, sign, extra)
    if how in _SUBTLE[sign]:
        evidence = evidence.gated(np.where(tininess(scene) > 0, seen_long_enough(scene), np.inf))
    return evidence.gated(np.where(scene.motion.measured, np.inf, -SURE))


def measure(
    leaves: Leaves, leaf: str, logits: Array, sign: int, extra: Features | None = None
) -> Evidence:
    """A geometric condition holds where its logits are above 0. A clear miss rules it out."""
    scene, logits = leaves.scene, (sign * logits).clip(-SURE, SURE)
    miss, usually = logits.clip(None, 0), scene.mean(logits > 0)[scene.owners] - 0.5
    features = {
        "miss, steady": miss * (1 - scene.camera_shake),
        "miss, shaky": miss * scene.camera_shake,
        "hold": logits.clip(0),
        "shaky": scene.camera_shake,
        "usually": usually,
        "mean": track_mean(scene, logits),
        "usually, shaky": usually * scene.camera_shake,
    }
    term = Term(leaf, features | (extra or {}), np.arange(len(scene)), 1)
    return Evidence.weighed(leaves.weights, term, logits).gated(logits + _slack(leaves, leaf))


def track_mean(scene: Scene, logits: Array) -> Array:
    """For each window, a feature of how well a condition holds over its whole track."""
    return scene.mean(logits.clip(-3, 3))[scene.owners] / 2


def sequence(leaves: Leaves, steps: Sequence[Evidence], order: Array, sign: int) -> Evidence:
    """`order` has, for each window of an event, the weakest logit among the event's steps."""
    scene, slack = leaves.scene, _slack(leaves, "sequence")
    each = np.array([scene.best(step.log_p) for step in steps]).clip(-SURE, 0)
    features = {
        "order": scene.best(order).clip(-SURE, 1),
        "weakest": each.min(0),
        "mean": each.mean(0),
    }
    terms = (term for step in steps for term in step.terms if term.sign > 0 and sign > 0)
    asked = tuple(question for term in terms for question in term.questions)
    term = Term("sequence", features, scene.owners, sign, asked)
    evidence, best = Evidence.weighed(leaves.weights, term, order), scene.best(order)[scene.owners]
    if sign < 0:
        return replace(evidence, timing=np.full(len(scene), np.inf)).gated(slack - best)
    possible = np.min([scene.best(step.gate) for step in steps], 0)[scene.owners]
    return evidence.gated(np.minimum(possible, best + slack))


def facing_features(leaves: Leaves, asked: Array) -> Iterator[tuple[Array, Features]]:
    """The `asked` tracks that have pictures, in groups, with features of facing away."""
    actors = leaves.scene.by_label(lambda _, kind: captions.actor(kind), object)
    actors[~np.isin(actors, list(captions.FACING))] = "object"
    for name, pair in captions.FACING.items():
        if len(tracks := np.flatnonzero(asked & leaves.looks.seen & (actors == name))):
            back, front = leaves.looks.logits(tracks, pair).T
            yield tracks, {name: back - front, f"is {name}": np.ones(len(tracks))}


def _from_behind(leaves: Leaves, target: Target) -> Array:
    logits = np.zeros(len(leaves.found))
    for tracks, features in facing_features(leaves, leaves.scene.best(target.among)):
        logits[tracks] = weigh(leaves.weights, "from behind", features)
    return logits[leaves.scene.owners]


def _nearing(leaves: Leaves, target: Target) -> Features:
    """Other signs that a track comes towards the camera, over its whole life."""
    scene = leaves.scene
    first, last = (scene.shifted(steps) for steps in (-len(scene), len(scene)))
    heights, feet = sizes(scene.boxes)[:, 1].clip(1), scene.boxes[:, 3]
    return {
        "growth": np.tanh(4 * np.log(heights[last] / heights[first])),
        "descent": np.tanh(4 * (feet[last] - feet[first]) / heights),
        "facing": -_from_behind(leaves, target).clip(-3, 3) / 2,
    }


def _gait(leaves: Leaves, target: Target) -> Array:
    """How much more a person or animal looks on the move than at rest.

    That is all that tells, when the camera keeps pace with it before a far background.
    """
    scene, gait = leaves.scene, np.zeros(len(leaves.found))
    actors = scene.by_label(lambda _, kind: captions.actor(kind), object)
    asked = scene.best(target.among) & leaves.looks.seen
    for actor in set(actors[asked]) - {"vehicle", "object"}:
        tracks = np.flatnonzero(asked & (actors == actor))
        going, resting = (log_sum(leaves.looks.logits(tracks, c)) for c in captions.gaits(actor))
        gait[tracks] = (going - resting).clip(-4, 4)
    return gait[scene.owners]


def _slack(leaves: Leaves, leaf: str) -> Array:
    """How far a measure may miss, if pictures may speak for the track."""
    slack = leaves.weights["slack"].get(leaf, 0) * leaves.looks.seen.any()
    steady, shaky = _SLACK_SHARES.get(leaf, (0.6, 1.4))
    return slack * (steady + (shaky - steady) * leaves.scene.camera_shake)
