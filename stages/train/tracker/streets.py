"""Made-up street scenes: people who walk steadily and hide each other for seconds at a time."""

import numpy as np

from stages.train.tracker.clips import Truth
from stages.train.tracker.detector import wander

_SIZE = (1920, 1080)
_SECONDS = 16


def street(random: np.random.Generator) -> Truth:
    """Seen by a camera that stands, walks or drives, at eye level or above. Lengths are metres."""
    rate = float(random.choice([10, 10, 15, 25, 30, 30]))
    steps, people = int(_SECONDS * rate), int(random.integers(25, 110))
    times = np.arange(steps)[:, None] / rate
    pace = random.choice([0, 0, 1.2, 5.0])
    place = _walks(random, times, people, depth=35 + pace * _SECONDS) - 1j * pace * times
    shake = (pace > 0) * random.uniform(0.3, 1.5)
    turn = np.cumsum(wander(random, (steps, 1), 1.5 * rate), 0) * shake * 0.08 / rate
    place = place * np.exp(1j * turn)
    focal, height = random.uniform(900, 1800), random.choice([1.3, 1.7, 2.5, 6.0])
    scale = focal / place.imag.clip(0.1)
    sway = shake * (4 * wander(random, (steps, 2), 0.3 * rate) + 2 * np.sin(11 * times))
    x = _SIZE[0] / 2 + scale * place.real + sway[:, :1]
    foot = _SIZE[1] * (0.5 - 0.09 * (height - 1.3)) + scale * height + sway[:, 1:]
    stride = np.sin(random.uniform(9, 13, people) * times + random.uniform(0, 7, people))
    width = random.uniform(0.5, 0.75, people) * (1 + random.uniform(0, 0.15, people) * stride)
    tall = scale * random.normal(1.72, 0.11, people)
    boxes = np.stack([x - scale * width / 2, foot - tall, x + scale * width / 2, foot], -1)
    shown = (place.imag > 2) & (tall > 35) & (x > 0) & (x < _SIZE[0]) & (foot - tall / 2 < _SIZE[1])
    frames, ids = np.nonzero(shown)
    return Truth(frames, boxes[shown], ids, rate, _SIZE)


def _walks(random: np.random.Generator, times: np.ndarray, people: int, depth: float) -> np.ndarray:
    """Places on the ground, as across + i ahead: (steps, people). Some walk together or stand."""
    steps, period = len(times), times[1, 0]
    group = random.integers(people, size=people)
    street_way = random.uniform(0, np.pi) + np.pi * random.integers(2, size=people)
    way = street_way + random.normal(0, random.uniform(0.1, 1), people)
    way = way + 0.35 * wander(random, (steps, people), 5 / period)
    speed = random.normal(1.3, 0.25, people) * (random.random(people) > 0.2)
    speed = speed * (1 + 0.2 * wander(random, (steps, people), 3 / period))
    path = np.cumsum(speed * np.exp(1j * way), 0) * period
    middle = random.uniform(-12, 12, people) + 1j * random.uniform(3, depth, people)
    apart = 0.7 * (random.normal(size=people) + 1j * random.normal(size=people))
    own = np.cumsum(wander(random, (steps, people, 2), 1 / period) @ [1, 1j], 0) * 0.07 * period
    return (path - path[steps // 2] + middle)[:, group] + apart + own
