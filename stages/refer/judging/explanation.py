"""How the default referrer read each sentence, and how each part of it scored."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import numpy as np

from schemas.artifact import Artifact
from stages.common.tracks.windows import sigmoid, smooth_logits
from stages.refer import cache_folder
from stages.refer.base import Tracks
from stages.refer.judging.judge import Judge
from stages.refer.judging.scene import Scene
from stages.refer.language import read
from stages.refer.language.phrases import Phrase, spelled
from stages.refer.survey import Survey

_TRACKS_SHOWN = 20

Row = list[Any]


@dataclass(frozen=True)
class Explanation:
    """One phrase of a sentence. An object that fits any of its phrases fits the sentence."""

    sentence: str
    reading: str
    columns: list[str]
    rows: list[Row]
    """The tracks that fit best, each at its best moment, with scores from 0 to 1."""


def explain(tracks: Path, output: Path, sentences: Sequence[str]) -> Iterator[Explanation]:
    """Explain what `refer` does on the way from `tracks` to `output`."""
    survey = Survey.of(Artifact.open(tracks, "tracks"), cache_folder(tracks, output))
    readings = zip(sentences, read(sentences), strict=True)
    asked = [(sentence, phrase) for sentence, phrases in readings for phrase in phrases]
    for sweep in survey.sweeps():
        best: list[list[Row]] = [[] for _ in asked]
        for judge in (Judge(Scene(Tracks(survey, stretch))) for stretch in sweep):
            for rows, (_, phrase) in zip(best, asked, strict=True):
                rows[:] = _best_tracks(rows + _rows(judge, phrase))
    for (sentence, phrase), rows in zip(asked, best, strict=True):
        columns = ["track", "label", "frame", *map(spelled, phrase.demands), "all", "match"]
        yield Explanation(sentence, str(phrase), columns, rows)


def _best_tracks(rows: list[Row]) -> list[Row]:
    by_track: dict[int, Row] = {}
    for row in sorted(rows, key=lambda row: -row[-2]):
        by_track.setdefault(row[0], row)
    return list(by_track.values())[:_TRACKS_SHOWN]


def _rows(judge: Judge, phrase: Phrase) -> list[Row]:
    windows, scored = judge.scene.windows, dict(judge.demands(phrase))
    parts = np.column_stack([scored[demand] for demand in phrase.demands])
    whole = smooth_logits(windows, parts.min(1))
    ranked = np.argsort(-whole, kind="stable")
    ranked = ranked[judge.scene.tracks.own[ranked]]
    best = ranked[np.sort(np.unique(windows.tracks[ranked], return_index=True)[1])]
    return [
        [
            int(windows.track_ids[window]),
            windows.labels[window],
            int(windows.firsts[window]),
            *sigmoid(np.append(parts[window], whole[window])).tolist(),
            "yes" if whole[window] > 0 else "no",
        ]
        for window in best[:_TRACKS_SHOWN]
    ]
