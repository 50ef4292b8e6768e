"""What tells a person's role when their picture is too small to: who else is there, and on what."""

import numpy as np

from stages.common.boxes import Array
from stages.description.colours import ZONES
from stages.judge.evidence import SURE, Features
from stages.judge.looks import Looks
from stages.judge.relations import relate
from stages.judge.scene import Scene
from stages.kinds import Kind

_MOUNTS = {"cyclist": "bicycle", "horse rider": "horse", "rider": "two-wheeler"}
_LONERS = ("referee", "goalkeeper", "sports coach", "shop assistant", "teacher", "conductor")
"""Roles that one or two people have, among others who are dressed alike."""
_OF_SPORT = ("referee", "sports coach", "spectator")
_FELLOWS = 200
"""The most salient people, whom each is compared with. It bounds the cost in a long video."""


def role_features(
    scene: Scene, looks: Looks, tracks: Array, wanted: Kind, among: Array
) -> Features:
    """`tracks` are people, and what they ride is `among` the tracks."""
    if mount := next((m for rider, m in _MOUNTS.items() if rider in wanted.ancestors), None):
        mounts = np.where(scene.of_kind(mount) & among[scene.owners], SURE, -SURE)
        riding = relate(scene, "on", np.isin(scene.owners, tracks), [mounts]) > 0
        return {"mounted": 3 * np.sqrt(scene.mean(riding)[tracks]), "rider": np.ones(len(tracks))}
    role = "athlete" if "athlete" in wanted.ancestors else "other"
    role = "loner" if wanted.ancestors.intersection(_LONERS) else role
    oddness = _oddness(scene, looks, tracks)
    sporting = role == "athlete" or wanted.ancestors.intersection(_OF_SPORT)
    return ({"sport": np.full(len(tracks), _sport(scene, looks, tracks))} if sporting else {}) | {
        role: np.ones(len(tracks)),
        f"odd, {role}": oddness - 1,
        f"odder, {role}": oddness - np.median(oddness),
    }


def _sport(scene: Scene, looks: Looks, tracks: Array) -> float:
    """How like athletes the people are as a whole. Where there is a game, someone referees it."""
    athlete, person = looks.logits(tracks, ["athlete", "person"]).T
    return float(np.average(athlete - person, weights=np.exp(scene.salience[tracks])).clip(-4, 4))


def _oddness(scene: Scene, looks: Looks, tracks: Array) -> Array:
    """How far each one's colours are from those of the two likest people in view with it."""
    zones = [list(ZONES).index(zone) for zone in ("upper", "lower")]
    roots = np.sqrt(looks.colours[tracks][:, zones].astype(np.float32)).reshape(len(tracks), -1)
    fellows = np.argsort(-scene.salience[tracks], kind="stable")[:_FELLOWS]
    begins, ends = scene.lifetimes[tracks].T
    at_once = (begins[:, None] < ends[fellows]) & (begins[fellows] < ends[:, None])
    at_once &= fellows != np.arange(len(tracks))[:, None]
    hellinger = np.sqrt((1 - roots @ roots[fellows].T / len(zones)).clip(0))
    return 4 * np.sort(np.where(at_once, hellinger, 0.6), 1)[:, :2].mean(1)
