"""Pictures of an artifact: a video, clips, a contact sheet, thumbnails or a 3D scene."""

from dataclasses import dataclass
from pathlib import Path

from schemas.artifact import Artifact
from schemas.errors import UsageError
from schemas.hashing import hash_file
from schemas.tables import SCHEMAS
from stages.common.progress import log
from stages.render.blur import Blur, Whom
from stages.render.movie import write_clips, write_movie
from stages.render.outputs import clip_path, output_of, pictures_of, remove_pictures, thumbnail_path
from stages.render.sheet import write_sheet
from stages.render.site_overlay import SiteOverlay
from stages.render.thumbnail import write_thumbnails
from stages.site import Site

__all__ = [
    "RenderSettings",
    "clip_path",
    "pictures_of",
    "remove_pictures",
    "render",
    "thumbnail_path",
    "thumbnails",
]


@dataclass(frozen=True)
class RenderSettings:
    clips: bool = False
    """Draw a clip for each match. The output is then a folder."""
    truth: Path | None = None
    """A dataset, as `evaluate` takes it. The video then shows hits, misses and false matches."""
    queries: tuple[str, ...] = ()
    """The sentences to draw against `truth`; by default, all."""
    site: Site | None = None
    """The zones and lines to draw. By default, those that `run` used, or the video's site.toml."""
    clip_seconds: float | None = None
    """The greatest length of a clip, in seconds. By default it covers the whole match."""
    others: bool = False
    """Keep the clips of other sentences that are in the folder."""
    blur: Whom | None = None
    """Whom to hide: all `people`, or the `others` than those whose boxes are drawn."""

    def __post_init__(self) -> None:
        if self.clip_seconds is not None and not 0 < self.clip_seconds < float("inf"):
            raise UsageError("--clip-length must be longer than nothing. Give one like 8 or 1m.")


def render(input: Path, output: Path, settings: RenderSettings | None = None) -> Path:
    """Draw any artifact of boxes. The suffix of `output` chooses the picture.

    `.mp4` is the footage with boxes, ids, trails and sentences. `.png` is a contact sheet with a
    row for each matched track; a long one goes on in `<stem>.page-2.png` and so on. `.html` and
    `.ply` are the 3D scene of an artifact that was lifted.
    """
    settings, suffix = settings or RenderSettings(), output.suffix.lower()
    if settings.truth and (settings.clips or suffix != ".mp4"):
        raise UsageError("--truth is drawn on the whole video. Give -o a file that ends in .mp4.")
    if settings.queries and not settings.truth:
        raise UsageError("-q chooses the sentences to draw against the truth. Add --truth.")
    if settings.clip_seconds and not settings.clips:
        raise UsageError("--clip-length is for clips. Add --clips.")
    if settings.blur and suffix in (".html", ".ply"):
        raise UsageError("A 3D scene cannot be blurred. Give -o a .mp4 or a .png, or add --clips.")
    artifact = Artifact.open(input, *SCHEMAS)
    blur = Blur(artifact, settings.blur) if settings.blur else None
    overlay = SiteOverlay.of(artifact, settings.site, blur)
    if settings.clips:
        write_clips(overlay, output, settings.clip_seconds, settings.others)
    elif suffix == ".mp4":
        write_movie(overlay, output, settings.truth, settings.queries)
    elif suffix == ".png":
        write_sheet(artifact, output, overlay.clock, blur)
    elif suffix in (".html", ".ply"):
        _write_scene(artifact, output)
    else:
        raise UsageError(f"{output} is no kind of picture. End it in .mp4, .png, .html or .ply.")
    return output


def _write_scene(artifact: Artifact, path: Path) -> None:
    output = output_of(artifact, path, hash_file(artifact.path))
    if output.is_done():
        log.info("%s is up to date.", path)
        return
    from stages.render.scene import write_ply
    from stages.render.viewer import write_viewer

    with output.writing() as temporary:
        (write_ply if path.suffix.lower() == ".ply" else write_viewer)(artifact, temporary)


def thumbnails(
    input: Path, folder: Path, *, others: bool = False, blur: Whom | None = None
) -> Path:
    """Write a 320×180 JPEG of each sentence's matched tracks (or of each track) into `folder`.

    `thumbnail_path` gives their names. Thumbnails of matches that are gone are removed, and
    so are those of other sentences, unless `others`.
    """
    artifact = Artifact.open(input, "scores", "calibrated", "tracks")
    write_thumbnails(artifact, folder, others, Blur(artifact, blur) if blur else None)
    return folder
