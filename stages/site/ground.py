"""The homography from the picture to a flat ground."""

from dataclasses import dataclass
from functools import cached_property

import numpy as np

from stages.common.boxes import Array

Points = tuple[tuple[float, float], ...]

_FLAT = 1e-4
"""A matrix whose singular values have this ratio has lost a rank."""
_MISFIT = 0.05
"""Of the points' extent in the picture."""


@dataclass(frozen=True)
class Ground:
    pixels: Points
    metres: Points

    @classmethod
    def of_scale(cls, pixels_a_metre: float) -> "Ground":
        """That of a camera which looks straight down."""
        square = ((0.0, 0.0), (1.0, 0.0), (1.0, 1.0), (0.0, 1.0))
        return cls(tuple((x * pixels_a_metre, y * pixels_a_metre) for x, y in square), square)

    def fault(self) -> str | None:
        """Why no camera sees these points so, with the fix."""
        homography, conditioning = self._fit
        pixels = np.array(self.pixels)
        if conditioning < _FLAT:
            return "has points that repeat or lie in a line. Give four that span an area."
        if np.isnan(self.to_metres(pixels)).any():
            return "has `pixels` and `metres` in different orders. List the same points in each."
        misses = np.hypot(*(_mapped(np.linalg.inv(homography), np.array(self.metres)) - pixels).T)
        if not misses.max() < _MISFIT * np.ptp(pixels, axis=0).max():
            return "has points that fit no flat ground. Check each one's `metres` and `pixels`."
        return None

    def to_metres(self, pixels: Array) -> Array:
        """(n, 2) places on the ground; NaN above the horizon."""
        return _mapped(self._fit[0], pixels)

    @cached_property
    def _fit(self) -> tuple[Array, float]:
        """Hartley's normalised direct linear transform, and how far it is from singular."""
        (a, from_pixels), (b, from_metres) = _normalised(self.pixels), _normalised(self.metres)
        rows = np.block([[a, 0 * a, -b[:, :1] * a], [0 * a, a, -b[:, 1:2] * a]])
        _, spread, solutions = np.linalg.svd(rows)
        unit = solutions[-1].reshape(3, 3) * np.copysign(1, solutions[-1, -1])
        own = np.linalg.svd(unit, compute_uv=False)
        conditioning = min(spread[7] / spread[0], own[2] / own[0])
        return np.linalg.inv(from_metres) @ unit @ from_pixels, conditioning


def _normalised(points: Points) -> tuple[Array, Array]:
    """Homogeneous points about their mean at unit scale, and the matrix that takes them there."""
    middle = np.mean(points, 0)
    scale = np.std(points - middle) or 1.0
    matrix = np.array([[1, 0, -middle[0]], [0, 1, -middle[1]], [0, 0, scale]]) / scale
    return np.column_stack([points, np.ones(len(points))]) @ matrix.T, matrix


def _mapped(homography: Array, points: Array) -> Array:
    mapped = points @ homography[:, :2].T + homography[:, 2]
    return mapped[:, :2] / np.where(mapped[:, 2:] > 0, mapped[:, 2:], np.nan)
