"""Which site applies to a video, and to the artifacts that were made from it."""

import json
import os
from collections import Counter
from collections.abc import Sequence
from contextlib import suppress
from functools import cache
from pathlib import Path
from typing import Any

from schemas.artifact import Artifact
from schemas.files import atomic, written_by_rmot
from schemas.ledger import LEDGER_FOLDER
from stages.common.media import VIDEO_SUFFIXES
from stages.common.site.model import Site
from stages.common.site.reading import parse_site, read_site

_NOTE = Path(LEDGER_FOLDER, "site.json")


def site_of(artifact: Artifact, given: Site | None = None) -> Site:
    """The one given; else that of these scores, or of `run`; else the one beside the video."""
    source, folder = artifact.source, artifact.path.parent
    site = given
    if site is None and (record := artifact.facts.get("site") or _noted(folder)):
        file = Path(os.path.normpath(folder.resolve() / (record["path"] or ".")))
        # The user may have edited it since, or unplugged the drive that it is on.
        site = read_site(file) if file.is_file() else parse_site(record["tables"], file)
    if site is None:
        site = (source.path and find_site(source.path)) or Site()
    site.check_frame(source.width, source.height)
    return site


def find_site(video: Path) -> Site | None:
    """The `site.toml` in a video's folder."""
    return sites_of_videos([video], [], None)[video]


def sites_of_videos(
    videos: Sequence[Path], roots: Sequence[Path], given: Site | None
) -> dict[Path, Site | None]:
    """For each video, the site given; else the nearest in its folder, or above within `roots`."""
    if given is not None:
        given.check_videos(len(videos))
        return dict.fromkeys(videos, given)
    tops = set(roots)
    files = {video: _nearest(video, tops) for video in videos}
    read = cache(read_site)
    for file, count in Counter(filter(None, files.values())).items():
        if read(file).start:  # It also applies to the videos beside it that were not named.
            beside = (f for f in file.parent.iterdir() if f.suffix.lower() in VIDEO_SUFFIXES)
            own = sum(not (f.name.startswith(".") or written_by_rmot(f)) for f in beside)
            read(file).check_videos(max(count, own))
    return {video: read(file) if file else None for video, file in files.items()}


def _nearest(video: Path, roots: set[Path]) -> Path | None:
    folders = [video, *video.parents]  # A video may be a folder of frames.
    reach = max([1, *(at for at, folder in enumerate(folders) if folder in roots)])
    files = (folder / "site.toml" for folder in folders[: reach + 1])
    return next(filter(Path.is_file, files), None)


def site_record(site: Site, folder: Path) -> dict[str, Any]:
    """What a file in `folder` keeps of a site: where it is, and a copy."""
    path = site.path and site.path.parent.resolve() / site.path.name
    with suppress(ValueError):  # Another Windows drive has no relative path.
        path = path and Path(os.path.relpath(path, folder.resolve()))
    return {"path": path and path.as_posix(), "tables": site.tables()}


def note_site(folder: Path, site: Site | None) -> None:
    """Make this the site of the artifacts in a video's folder of results."""
    if site is None:
        (folder / _NOTE).unlink(missing_ok=True)
    elif (record := site_record(site, folder)) != _noted(folder):
        with atomic(folder / _NOTE) as temporary:
            temporary.write_text(json.dumps(record))


def _noted(folder: Path) -> dict[str, Any] | None:
    with suppress(FileNotFoundError, ValueError):  # The next `run` writes a damaged one again.
        return json.loads((folder / _NOTE).read_bytes())
    return None
