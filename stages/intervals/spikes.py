"""Boxes that leap off their track and straight back: a tracker's slip, and not a journey."""

import numpy as np

from stages.common.boxes import Array

LONGEST_SECONDS = 1.0
"""Between the boxes on each side of a spike. In longer, an object can really go and return."""
_MOST_BOXES = 3
_SUDDEN = 3
"""Both leaps are this many times the steps beside them. A bounce's are not."""


def spikes(starts: Array, seconds: Array, places: Array, least_leap: Array) -> Array:
    """Which boxes are spikes, of tracks laid end to end. `starts` marks each track's first.

    >>> places = np.array([0, 1, 2, 50, 4, 5])
    >>> np.flatnonzero(spikes(places == 0, np.arange(6) / 10, places, np.full(6, 10)))
    array([3])
    """
    found, track = np.zeros(len(places), bool), np.cumsum(starts)
    # Step n leads to box n. No step leads to a track's first box, or on from its last.
    moves = np.append(np.where(starts, np.nan, np.diff(places, prepend=0)), np.nan)
    if not (len(places) and (abs(moves) > least_leap.min()).any()):
        return found
    periods = np.diff(seconds, prepend=0, append=0)
    for length in range(1, _MOST_BOXES + 1):
        before = np.arange(len(places) - length - 1)
        after = before + length + 1
        span = seconds[after] - seconds[before]
        speed = (places[after] - places[before]) / span.clip(1e-9)
        lead_in, out, back, lead_out = (
            moves[step] - speed * periods[step] for step in (before, before + 1, after, after + 1)
        )
        least = np.maximum(_SUDDEN * np.fmax(abs(lead_in), abs(lead_out)), least_leap[before])
        leaps = (out * back < 0) & (np.minimum(abs(out), abs(back)) > least)
        # An object that goes on moving between the two leaps is on a path of its own.
        inner = abs(moves[before[:, None] + np.arange(2, length + 1)]).max(1, initial=0)
        leaps &= inner < np.minimum(abs(out), abs(back)) / 2
        leaps &= (track[before] == track[after]) & (span <= LONGEST_SECONDS)
        found[before[leaps, None] + 1 + np.arange(length)] = True
    return found
