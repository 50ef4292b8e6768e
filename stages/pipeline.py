"""The stages, chained for one video."""

from dataclasses import dataclass, field, replace
from pathlib import Path
from typing import TYPE_CHECKING

from schemas.artifact import Artifact
from schemas.files import CACHE_FOLDER, locked
from stages.common.media import open_video
from stages.common.site import Site, find_site, note_site
from stages.common.tracks.description import DESCRIBED
from stages.describe import describe
from stages.detect import DetectSettings, detect
from stages.refer import ReferSettings, open_referrer, refer
from stages.render import RenderSettings, render, thumbnails
from stages.track import TrackSettings, check_tracker, track

if TYPE_CHECKING:
    from stages.lift import LiftSettings

_KEY_INTERVAL_3D = 0.1
"""Seconds. Optical flow carries boxes badly when a camera that is held or worn turns."""
LONG_SECONDS = 180
"""Past this, each match gets a clip, and the whole video is not drawn."""


@dataclass(frozen=True)
class RunSettings:
    detect: DetectSettings = field(default_factory=DetectSettings)
    track: TrackSettings = field(default_factory=TrackSettings)
    refer: ReferSettings = field(default_factory=ReferSettings)
    """With no sentence, everything is tracked and nothing referred."""
    lift: "LiftSettings | None" = None
    """With these, the video is lifted and tracked in 3D, and key frames are closer by default."""
    render: bool = True
    site: Site | None = None
    """By default, the `site.toml` that lies with each video."""
    clip_seconds: float | None = None

    def __post_init__(self) -> None:
        """Refuse now what a late stage would refuse after hours of detection."""
        RenderSettings(clip_seconds=self.clip_seconds)
        check_tracker(self.track.tracker)
        if self.refer.model is not None:
            open_referrer(self.refer.model)


def run(video: Path, folder: Path, settings: RunSettings) -> Path:
    """Run the stages that are not up to date, in `folder`, and give the answer's artifact.

    That is `scores.parquet`, or `tracks.parquet` when there is no sentence.
    """
    with locked(folder / CACHE_FOLDER / "run.lock", folder):
        _settle_site(video, folder, settings)
        looking = settings.detect
        if settings.lift and looking.key_interval is None:
            looking = replace(looking, key_interval=_KEY_INTERVAL_3D)
        boxes = detect(video, folder / "detections.parquet", looking)
        if settings.lift:
            from stages.lift import lift

            boxes = lift(boxes, folder / "lifted.parquet", settings.lift)
        answer = tracks = track(boxes, folder / "tracks.parquet", settings.track)
        if settings.lift:
            from stages.inventory import InventorySettings, inventory

            inventory(tracks, folder / "objects.parquet", InventorySettings())
        described = describe(tracks, folder / DESCRIBED)
        if settings.refer.queries:
            answer = refer(described, folder / "scores.parquet", settings.refer)
        if settings.render:
            _draw(answer, settings)
        return answer


def _settle_site(video: Path, folder: Path, settings: RunSettings) -> None:
    """Check the site before the work, and note it where the later stages look for it."""
    if site := settings.site or find_site(video):
        chosen = settings.detect
        site.check_frame(*open_video(video, fps=chosen.fps, first_frame=chosen.first_frame).size)
    note_site(folder, site)


def pictures_folder(answer: Path) -> Path:
    """Where the thumbnails and clips of an answer's matches are."""
    return answer.with_suffix(".matches")


def is_long(answer: Artifact) -> bool:
    """Whether `run` draws this answer as clips."""
    part = answer.facts["frames"]
    seconds = (part["stop"] - part["start"]) / answer.source.rate
    return answer.kind == "scores" and seconds > LONG_SECONDS


def _draw(answer: Path, settings: RunSettings) -> None:
    if is_long(Artifact.open(answer)):
        render(
            answer,
            pictures_folder(answer),
            RenderSettings(clips=True, clip_seconds=settings.clip_seconds, others=True),
        )
    else:
        render(answer, answer.with_suffix(".mp4"))
    render(answer, answer.with_suffix(".png"))
    thumbnails(answer, pictures_folder(answer), others=True)
    if settings.lift:
        render(answer, answer.with_name("scene.html"))
