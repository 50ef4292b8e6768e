"""Detect: from footage to a box for every object in every frame."""

from dataclasses import dataclass, replace
from pathlib import Path

import numpy as np

from schemas.errors import RmotError, UsageError
from schemas.facts import Facts, FrameRange
from schemas.hashing import hash_value
from schemas.job import Job
from schemas.provenance import ModelRef, Source
from stages.clocks import creation_time
from stages.media import Video, open_video
from stages.models.detectors import LEAST_SCORE, choose_detector
from stages.models.detectors.scores import ScoreTable
from stages.models.vocabulary import names_for

VERSION = 11
_KEY_INTERVAL = 0.4
"""Seconds. Shorter gains no accuracy, and longer little time: docs/speed.md measures both."""
_NO_NAME = "N/A"
"""What transformers' settings call a class that was never taught."""


@dataclass(frozen=True)
class DetectSettings:
    model: str | None = None
    """By default DETR, or OWL-ViT if `classes` has one that DETR was never taught."""
    classes: tuple[str, ...] = ()
    """An open-vocabulary detector's prompt. Any other keeps every box, and `track` applies this."""
    threshold: float | None = None
    """The lowest score to keep; by default, the one that suits the model."""
    key_interval: float | None = None
    """Seconds between the frames that the detector sees; 0 for every frame. By default, 0.4."""
    start: float = 0.0
    end: float | None = None
    every: int = 1
    fps: float | None = None
    first_frame: int | None = None
    score_table: Path | None = None
    """From `rmot train scores`. By default, the one that comes with the model, if any does."""

    def __post_init__(self) -> None:
        if self.every < 1:
            raise UsageError(f"--every is {self.every}. Give 1 or more.")
        if not 0 <= self.start < (np.inf if self.end is None else self.end):
            raise UsageError("--start and --end leave nothing. Give 0 <= start < end, in seconds.")
        if not 0 <= (self.key_interval or 0) <= 2:
            raise UsageError(f"--key-interval is {self.key_interval}. Give 0 to 2 seconds.")
        if self.threshold is not None and not 0 <= self.threshold <= 1:
            raise UsageError(f"--threshold is {self.threshold}. Give a score from 0 to 1.")

    @property
    def interval(self) -> float:
        """`key_interval`, or its default."""
        return _KEY_INTERVAL if self.key_interval is None else self.key_interval

    def stride(self, source: Source) -> int:
        """Frames from one key frame to the next. Those with no rate may be any time apart."""
        return max(round(self.interval * (source.fps or 0)), 1)


def detect(video: Path, output: Path, settings: DetectSettings | None = None) -> Path:
    """Find the objects in a video file or a folder of frames, and write a detections artifact."""
    settings = settings or DetectSettings()
    footage = open_video(video, fps=settings.fps, first_frame=settings.first_frame)
    source, part = footage.source, _part(footage, settings)
    model = choose_detector(settings.model, settings.classes)
    models, table, usual = [ModelRef(model.name, model.revision)], ScoreTable(), model.threshold
    if file := settings.score_table or model.score_table:
        table = ScoreTable.read(file)
        usual = min(np.interp(usual, *table), LEAST_SCORE)
        models.append(ModelRef("score table", hash_value(table)))
    settings = replace(settings, model=model.name, key_interval=settings.interval)
    job = Job("detect", VERSION, "detections", output, settings, source=source, models=models)
    if job.is_done():
        return output
    from stages.detect.first_pass import first_pass
    from stages.detect.regions import KeyFrameDetector

    vocabulary = [name for name in dict.fromkeys(model.names) if name != _NO_NAME]
    if not model.open_vocabulary:
        names_for(settings.classes, vocabulary)
    threshold = usual if settings.threshold is None else settings.threshold
    detector = KeyFrameDetector(model, table, threshold, footage, output.parent)
    tables = first_pass(footage, part, detector, settings.stride(source), output.parent)
    if least := settings.threshold:  # The detector has applied it, but not to what only moved.
        tables = (rows.filter(rows["score"].to_numpy() >= least) for rows in tables)
    wanted = np.arange(part["start"], part["stop"], part["step"])
    facts: Facts = {
        "vocabulary": vocabulary,
        "open_vocabulary": model.open_vocabulary,
        "classes": list(settings.classes),
        "frames": part,
        "unbroken": bool(np.isin(wanted, footage.numbers).all()),
        "created": creation_time(source),
        "pauses": footage.pauses(),
    }
    return job.write(tables, facts=facts)


def _part(footage: Video, settings: DetectSettings) -> FrameRange:
    """The frames that `--start`, `--end` and `--every` choose."""
    numbers = footage.numbers
    if settings.start or settings.end is not None:
        if footage.source.fps is None:
            raise UsageError(
                "--start and --end are seconds, and these frames have no rate. Give --fps."
            )
        times = footage.times(numbers).round(6)
        numbers = numbers[(times >= settings.start) & (times < (settings.end or np.inf))]
        if not len(numbers):
            raise RmotError(
                f"{footage.source.path} has no frame between --start and --end. "
                f"Its last is at {times[-1]:.2f} s."
            )
    numbers = numbers[(numbers - numbers[0]) % settings.every == 0]
    return {"start": int(numbers[0]), "stop": int(numbers[-1]) + 1, "step": settings.every}
