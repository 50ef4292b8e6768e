"""Ways of moving, as logits for each window. A word holds where its logit is above 0."""

from collections.abc import Callable

import numpy as np

from stages.common.boxes import Array, centres, sizes
from stages.judge.evidence import SURE
from stages.judge.places import edges
from stages.judge.scene import Scene
from stages.language.tree import How

_GAINING = 0.3
"""Metres a second by which one thing must outpace another."""
_TURNING = 0.25
"""Radians a second: a quarter turn in six seconds."""
_SPEEDING = 0.3
"""The share of its speed that a thing must gain or lose each second."""
_BRISK = 1.4
"""Heights a second: a jog for a person."""
_BRISK_VEHICLE = 10.0
"""Metres a second from which a vehicle is fast: 36 km/h."""
_REVERSING = 4.0
"""Metres a second. Few vehicles reverse faster."""
_SWAY = 0.6
"""Heights a second, of motion that cancels out, from which a thing sways."""
_RISE = 0.12
"""The share of its full height by which a body grows in getting up."""
_LANE_CELLS = 16
"""On each side of the picture. Vehicles in one cell are taken to share a lane."""
_ARRIVAL = 1.5
"""Seconds after it comes into view, or before it goes, in which a thing enters or leaves."""
_TINY_PIXELS = 24
"""The shorter side of a box below which its jitter hides its change of size."""
_TINY_SECONDS = 4.0
"""How long a tiny box must be seen to tell its speed, for each unit of `tininess`."""
_PASSING = 8
"""A thing's heights. One that stays further off is not passed."""
_GAP = 0.5
"""Seconds out of sight that count as being hidden."""


def tininess(scene: Scene) -> Array:
    """Above 0 for a box so small that its size says nothing of its depth."""
    return np.log(_TINY_PIXELS / sizes(scene.boxes).min(1).clip(6, _TINY_PIXELS))


def seen_long_enough(scene: Scene) -> Array:
    """Above 0 if a thing is seen for long enough to tell its speed.

    A tiny box that comes straight at the camera hardly shifts.
    """
    seen = scene.total(np.subtract(*scene.times[::-1]))[scene.owners]
    return SURE * (seen - np.minimum(_TINY_SECONDS * tininess(scene), np.ptp(scene.extent) / 2))


def moving(scene: Scene) -> Array:
    return 3 * np.log(scene.motion.pace + 1e-3)


def _while_moving(scene: Scene, logits: Array) -> Array:
    return np.minimum(moving(scene), logits)


def _going(scene: Scene, along: Array, aside: Array) -> Array:
    """Moving within 60 degrees of a direction, given the speeds along it and across it."""
    return _while_moving(scene, 6 * (along / np.maximum(np.hypot(along, aside), 1e-9) - 0.5))


def _sideways(scene: Scene, sign: int) -> Array:
    # Depth is the less sure of the two, and a path across the picture looks sideways at a slant.
    aside = scene.motion.onward * np.where(scene.in_traffic, 1.7, 0.7)
    return _going(scene, sign * scene.motion.velocity[:, 0], aside)


def _onward(scene: Scene, sign: int) -> Array:
    return _going(scene, sign * scene.motion.onward, scene.motion.velocity[:, 0])


def _vertical(scene: Scene, sign: int) -> Array:
    right, down, _ = scene.motion.drift.T
    return _going(scene, sign * down, right)


def _faster(scene: Scene) -> Array:
    return _while_moving(scene, scene.motion.onward - scene.motion.ego_speed - _GAINING)


def _fast(scene: Scene) -> Array:
    brisk = np.where(scene.vehicles, _BRISK_VEHICLE, _BRISK * scene.heights)
    return 4 * np.log(scene.speed / brisk + 1e-3)


def _turning(scene: Scene, sign: int) -> Array:
    least = _TURNING * np.where(scene.vehicles, 1, 2)  # Whatever walks also weaves.
    turning = 3 * (sign * scene.motion.turning / least - 1)
    return _while_moving(scene, np.minimum(turning, SURE - 100 * tininess(scene)).clip(-SURE))


def course(scene: Scene) -> Array:
    """Each heading over the ground as a complex number, of length 1 where it is sure."""
    velocity = scene.motion.onward + 1j * scene.motion.velocity[:, 0]
    return velocity / np.maximum(np.abs(velocity), 1e-9) * (scene.motion.pace - 1).clip(0, 1)


def _summed(scene: Scene, values: Array, reach: int) -> Array:
    """The mean over the windows of a track from each one to `reach` later, or earlier."""
    here, there, sums = np.arange(len(scene)), scene.shifted(reach), np.append(0, values.cumsum())
    low, high = np.minimum(here, there), np.maximum(here, there) + 1
    return (sums[high] - sums[low]) / np.maximum(high - low, abs(reach) / 2)


def _turning_back(scene: Scene) -> Array:
    before, after = (_summed(scene, course(scene), reach) for reach in (-8, 8))
    return 12 * (-(before * after.conj()).real - 0.25)


def _reversing(scene: Scene) -> Array:
    """Going back the way that it came, having hardly turned."""
    came = np.append(0, course(scene).cumsum())
    came = came[:-1] - came[scene.starts][scene.owners]
    back = -(course(scene) * came.conj()).real / np.maximum(np.abs(came), 2)
    turned = scene.total(scene.motion.turning * np.subtract(*scene.times[::-1]))[scene.owners]
    return np.minimum(8 * (back - 0.5), 3 * (2 - np.abs(turned)))


def _with_the_flow(scene: Scene, sign: int) -> Array:
    """Beside the usual heading of the other tracks that have its label."""
    own, flow = course(scene), np.zeros(len(scene), complex)
    usual = scene.mean(own.real) + 1j * scene.mean(own.imag)
    usual *= np.minimum(scene.total(np.ones(len(scene))) / 5, 1)
    for name in {kind.name for kind in scene.kinds}:
        alike = np.array([kind.name == name for kind in scene.kinds])
        flow += ((usual[alike].sum() - usual) * alike)[scene.owners]
    return _while_moving(
        scene, 6 * (sign * (own * flow.conj()).real / np.maximum(np.abs(flow), 0.5) - 0.5)
    )


def _against_the_flow(scene: Scene) -> Array:
    """A road has two ways, so a vehicle is set against those in its own lane, if any are."""
    logits, own = _with_the_flow(scene, -1), course(scene) * scene.vehicles
    if not (len(scene) and scene.is_fixed):
        return logits

    def sums(*keys: Array) -> Array:
        places = np.unique(np.column_stack(keys), axis=0, return_inverse=True)[1]
        return (np.bincount(places, own.real) + 1j * np.bincount(places, own.imag))[places]

    cells = (_LANE_CELLS * scene.across).astype(int), (_LANE_CELLS * scene.down).astype(int)
    products = own * (sums(*cells) - sums(*cells, scene.owners)).conj()
    weights = np.abs(products).clip(max=1)
    in_lane = 6 * (-scene.mean(np.cos(np.angle(products)), weights)[scene.owners] - 0.5)
    is_known = scene.total(weights)[scene.owners] > 0.5
    own_logits = np.where(is_known, _while_moving(scene, in_lane), np.minimum(logits, 0.1))
    return np.where(scene.vehicles, own_logits, logits)


def _stopping(scene: Scene) -> Array:
    """Still, and clearly moving some time before."""
    return np.minimum(-moving(scene), scene.best_so_far(moving(scene)) - 2)


def _starting(scene: Scene) -> Array:
    rested = np.minimum(-moving(scene), -moving(scene)[scene.shifted(-1)]) - 1
    return np.minimum(moving(scene), np.max([rested[scene.shifted(-n)] for n in range(8)], 0))


def _swaying(scene: Scene, axis: int) -> Array:
    sway = _summed(scene, scene.motion.sway[:, axis] / scene.heights, 3)
    return 3 * np.log(sway / _SWAY + 1e-3)


def _rising(scene: Scene, sign: int) -> Array:
    """Its top goes up (1) or down (-1) where it stands. A box also grows as it comes into view."""
    (top, foot), middle = scene.boxes[:, 1::2].T, centres(scene.boxes)[:, 0]
    is_whole = _arriving(scene, int(sign < 0)) < 0

    def change(reach: int) -> Array:
        low, high = scene.shifted(-sign * reach), scene.shifted(sign * reach)
        travel = np.abs(foot[low] - foot[high]) + np.abs(middle[low] - middle[high]) / 3
        lift = (top[low] - top[high] - travel) / (foot - top)[high].clip(1)
        return lift * is_whole[low] - 0.01 * reach

    return 25 * (np.max([change(reach) for reach in range(1, 5)], 0) - _RISE)


def _arriving(scene: Scene, end: int) -> Array:
    """Just come into view (0), or about to leave it (1), and not with the footage itself.

    One track may go out at an edge and come back.
    """
    at_edge = edges(scene).max(1)
    opens = np.r_[True, (scene.times[0][1:] - scene.times[1][:-1] > _GAP) & (at_edge[:-1] > 0)]
    opens[scene.starts] = True
    firsts = np.flatnonzero(opens)
    own = (np.append(firsts[1:], len(scene)) - 1 if end else firsts)[opens.cumsum() - 1]
    moment, at_edge = scene.times[end][own], at_edge[own]
    inside = np.abs(moment - scene.extent[end]) - 0.3
    soon = _ARRIVAL - np.abs(scene.times[end] - moment)
    return np.minimum.reduce([4 * soon, 10 * inside, np.maximum(at_edge, 1)])


def _out_of_sight(scene: Scene) -> Array:
    """Whether each window, or the gap after it, is a time when its track was not seen."""
    gaps = scene.times[0][scene.shifted(1)] - scene.times[1]
    unseen = scene.description.window_table["unseen"].to_numpy()
    return np.maximum(SURE * (gaps / _GAP - 1), SURE * (2 * unseen - 1))


def _hidden(scene: Scene) -> Array:
    vanishing = np.minimum(_arriving(scene, 1), 1 - edges(scene).max(1))
    lost = _out_of_sight(scene)
    return np.maximum.reduce([lost, lost[scene.shifted(1)], lost[scene.shifted(-1)], vanishing])


def _returning(scene: Scene) -> Array:
    """Seen again, or back on its way. A new track may be an old one's thing, if labelled alike."""
    begins, ends = scene.lifetimes.T
    first_gone = {kind.name: np.inf for kind in scene.kinds}
    for kind, end in zip(scene.kinds, ends, strict=True):
        first_gone[kind.name] = min(first_gone[kind.name], end)
    again = np.array([first_gone[kind.name] for kind in scene.kinds]) < begins
    earlier = scene.best_so_far(np.maximum(_out_of_sight(scene), _turning_back(scene)))
    return np.maximum(earlier, np.where(again[scene.owners], 0.5, -SURE))


def _passed(scene: Scene) -> Array:
    """From when a camera on the move comes about as near to it as it ever does, if that is near."""
    motion = scene.motion
    distance = np.linalg.norm(motion.position, axis=1)
    nearest = -scene.best(-distance)[scene.owners]
    reach = np.minimum(1.5 * nearest, np.maximum(_PASSING * scene.heights, 2.5))
    gaining = np.where(scene.in_traffic, motion.ego_speed - motion.onward - _GAINING, SURE)
    travelling = np.where(motion.ego_speed > 0, SURE, SURE * (2 * scene.camera_shake - 1))
    return np.minimum.reduce([scene.best_so_far(6 * np.log(reach / distance)), gaining, travelling])


MOTIONS: dict[How, Callable[[Scene], Array]] = {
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
    "with the flow": lambda scene: _with_the_flow(scene, 1),
    "against the flow": _against_the_flow,
    "turning": lambda scene: np.maximum(_turning(scene, -1), _turning(scene, 1)),
    "turning left": lambda scene: _turning(scene, -1),
    "turning right": lambda scene: _turning(scene, 1),
    "turning back": _turning_back,
    "reversing": _reversing,
    "slowing": lambda scene: 3 * (-scene.motion.speeding / _SPEEDING - 1),
    "speeding up": lambda scene: 3 * (scene.motion.speeding / _SPEEDING - 1),
    "stopping": _stopping,
    "starting": _starting,
    "up and down": lambda scene: _swaying(scene, 1),
    "back and forth": lambda scene: np.maximum(_swaying(scene, 0), _turning_back(scene)),
    "rising": lambda scene: _rising(scene, 1),
    "sinking": lambda scene: _rising(scene, -1),
    "entering": lambda scene: _arriving(scene, 0),
    "leaving": lambda scene: _arriving(scene, 1),
    "hidden": _hidden,
    "returning": _returning,
    "passed": _passed,
}
"""The motions that geometry alone judges. `facing` judges the others."""


def facing(scene: Scene, how: How, from_behind: Array) -> Array:
    """Pointing our way or the other: by its motion, or else by its looks. Or being caught up."""
    sign, heading = -1 if how == "other way" else 1, course(scene)
    sure = np.abs(heading)
    now = heading.real / np.maximum(sure, 1e-9)
    # What has stopped still points the way that it went.
    usual, trust = (
        scene.mean(now, sure)[scene.owners],
        (3 * scene.mean(sure)).clip(0, 1)[scene.owners],
    )
    resting = trust * 6 * (sign * usual - 0.5) + (1 - trust) * sign * from_behind
    logits = sure * 6 * (sign * now - 0.5) + (1 - sure) * resting
    gaining = scene.motion.ego_speed - scene.motion.onward - _GAINING
    return np.minimum(logits, gaining) if how == "slower" else logits


def backwards(scene: Scene, from_behind: Array) -> Array:
    """A slow vehicle that goes against the way that it faces. Side on, that cannot be told."""
    against = -course(scene).real * from_behind.clip(-3, 3) - 1.5
    slow = 4 * np.log(_REVERSING / (scene.speed + 1e-3))
    logits = _while_moving(scene, np.minimum(against, slow))
    return np.where(scene.vehicles & (logits > 0), logits, -SURE)
