"""Places and motions, as logits for each window. 0 is the edge of a word's meaning."""

from collections.abc import Callable

import numpy as np

from stages.common.boxes import Array, areas
from stages.refer.judging.scene import Scene

_HALF_LANE = 1.5
"""Metres."""
_GAINING = 0.3
"""Metres a second."""
_TURNING = 0.25
"""Radians a second: a quarter turn in six seconds."""
_SPEEDING = 0.3
"""Of the speed, each second."""
_BRISK = 1.4
"""Heights a second: a jog for a person."""
_BRISK_VEHICLE = 10.0
"""Metres a second."""


def moving(scene: Scene) -> Array:
    return 3 * np.log(scene.motion.pace + 1e-3)


def _while_moving(scene: Scene, logits: Array) -> Array:
    return np.minimum(moving(scene), logits)


def _side(scene: Scene, sign: int) -> Array:
    lanes = 2 * (sign * scene.motion.position[:, 0] - _HALF_LANE)
    return np.where(scene.in_traffic, lanes, 30 * sign * (scene.across - 0.5))


def _centre(scene: Scene) -> Array:
    return 30 * (1 / 6 - np.abs(scene.across - 0.5))


def _ahead(scene: Scene) -> Array:
    return np.where(
        scene.in_traffic, -np.maximum(_side(scene, -1), _side(scene, 1)), _centre(scene)
    )


def _going(scene: Scene, along: Array, aside: Array) -> Array:
    """Moving within 60 degrees of a direction, given the speeds along it and across it."""
    return _while_moving(scene, 6 * (along / np.maximum(np.hypot(along, aside), 1e-9) - 0.5))


def _sideways(scene: Scene, sign: int) -> Array:
    # Depth is the less sure of the two, and a path across the picture looks sideways at a slant.
    return _going(
        scene,
        sign * scene.motion.velocity[:, 0],
        scene.motion.onward * np.where(scene.in_traffic, 1.7, 0.7),
    )


def _onward(scene: Scene, sign: int) -> Array:
    return _going(scene, sign * scene.motion.onward, scene.motion.velocity[:, 0])


def _vertical(scene: Scene, sign: int) -> Array:
    right, down, _ = scene.motion.drift.T
    return _going(scene, sign * down, right)


def _faster(scene: Scene) -> Array:
    return _while_moving(scene, scene.motion.onward - scene.motion.ego_speed - _GAINING)


def _fast(scene: Scene) -> Array:
    brisk = np.where(scene.vehicles, _BRISK_VEHICLE, _BRISK * scene.motion.height)
    return 4 * np.log(scene.speed / brisk + 1e-3)


def _turning(scene: Scene, sign: int) -> Array:
    least = _TURNING * np.where(scene.vehicles, 1, 2)  # Whatever walks also weaves.
    return _while_moving(scene, 3 * (sign * scene.motion.turning / least - 1))


def _near(scene: Scene) -> Array:
    """A near thing fills over a hundredth of the picture."""
    return 4 * np.log(np.sqrt(areas(scene.boxes) / scene.tracks.size.prod()) / 0.1 + 1e-3)


CONCEPTS: dict[str, Callable[[Scene], Array]] = {
    "left": lambda scene: _side(scene, -1),
    "right": lambda scene: _side(scene, 1),
    "centre": _centre,
    "ahead": _ahead,
    "top": lambda scene: 30 * (0.5 - scene.down),
    "bottom": lambda scene: 30 * (scene.down - 0.5),
    "near": _near,
    "far": lambda scene: -_near(scene),
    "moving": moving,
    "still": lambda scene: -moving(scene),
    "fast": lambda scene: _while_moving(scene, _fast(scene)),
    "slow": lambda scene: _while_moving(scene, -_fast(scene)),
    "faster": _faster,
    "leftward": lambda scene: _sideways(scene, -1),
    "rightward": lambda scene: _sideways(scene, 1),
    "upward": lambda scene: _vertical(scene, -1),
    "downward": lambda scene: _vertical(scene, 1),
    "across": lambda scene: np.maximum(_sideways(scene, -1), _sideways(scene, 1)),
    "towards": lambda scene: _onward(scene, -1),
    "away": lambda scene: _onward(scene, 1),
    "turning": lambda scene: np.maximum(_turning(scene, -1), _turning(scene, 1)),
    "turning left": lambda scene: _turning(scene, -1),
    "turning right": lambda scene: _turning(scene, 1),
    "slowing": lambda scene: 3 * (-scene.motion.speeding / _SPEEDING - 1),
    "speeding up": lambda scene: 3 * (scene.motion.speeding / _SPEEDING - 1),
}


def slower(scene: Scene, among: Array) -> Array:
    """Pointing our way, and being caught up."""
    gaining = scene.motion.ego_speed - scene.motion.onward
    return np.minimum(heading(scene, among, 1), gaining - _GAINING)


def heading(scene: Scene, among: Array, sign: int) -> Array:
    """Pointing away from the camera (1) or at it (-1): by its motion, or else by its looks."""
    (now, sure), (usual, trust) = scene.course, scene.usual_course
    # What has stopped still points the way that it went.
    looks = 2 * sign * scene.looks.from_behind(among)
    resting = trust * 6 * (sign * usual - 0.5) + (1 - trust) * looks
    return sure * 6 * (sign * now - 0.5) + (1 - sure) * resting
