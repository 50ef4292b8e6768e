"""Words of place and direction inside a phrase that pictures judge: "pulling out from the right".

A crop does not show where in the frame it is. So each such word adds a feature from the boxes.
"""

import re
from collections.abc import Callable

import numpy as np

from stages.common.boxes import Array
from stages.judge.evidence import Features
from stages.judge.motions import course
from stages.judge.scene import Scene


def _rightwards(scene: Scene, _: Array) -> Array:
    return 4 * (scene.mean(scene.across) - 0.5)


def _from_the_right(scene: Scene, _: Array) -> Array:
    return 2 * (scene.across[scene.starts] - 0.5) - scene.mean(course(scene).imag)


def _nearer(scene: Scene, tracks: Array) -> Array:
    """Than the others that are asked about, by its size and by how low it stands."""
    merit = scene.mean(np.log(scene.sides + 1e-3) + 2 * scene.boxes[:, 3] / scene.size[1])
    return np.tanh(merit - np.median(merit[tracks])) * 2


def _central(scene: Scene, _: Array) -> Array:
    return 1 - 4 * scene.mean(np.hypot(scene.across - 0.5, (scene.down - 0.5) / 2))


def _onward(scene: Scene, _: Array) -> Array:
    return 2 * scene.mean(course(scene).real)


def _travelling(scene: Scene, _: Array) -> Array:
    return 2 * scene.mean(np.abs(course(scene))) - 1


_SIDE = r"the (?:\w+ )?(?:(right)|left)\b(?! (?:hand|arm|leg|foot|way))"
_CUES: dict[str, tuple[str, Callable[[Scene, Array], Array]]] = {
    "from a side": (f"from {_SIDE}", _from_the_right),
    "side": (f"(?<!from ){_SIDE}", _rightwards),
    "depth": (r"the (near|front of|foreground)|the (?:far|back of|back wall|distance)", _nearer),
    "middle": (r"the (middle|centre|center)|the (?:side|edge) of", _central),
    "way": (r"(away)$|(?:towards?|to) (?:the camera|us)", _onward),
    "path": (r"(across|along|through|past|towards?|away from|(?:up|down) the)", _travelling),
}
"""Each pattern, and what it asks of each track: more of that if its group matches, or else less."""


def cues(scene: Scene, tracks: Array, words: str) -> Features:
    return {
        f"cue of {name}": (1 if found[1] else -1) * measure(scene, tracks)[tracks]
        for name, (pattern, measure) in _CUES.items()
        if (found := re.search(rf"\b(?:{pattern})\b", words))
    }
