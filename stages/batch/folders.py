"""Giving each video a folder of its own, the same one in every run."""

import os
from collections.abc import Mapping
from contextlib import suppress
from itertools import count
from pathlib import Path

from schemas.errors import RmotError
from schemas.files import CACHE_FOLDER, locked
from schemas.integrity import is_replaceable
from schemas.ledger import LEDGER_FOLDER
from stages.batch.index import FILES
from stages.batch.register import read_register, readable, write_register
from stages.common.media import open_video


def assign_folders(output: Path, names: Mapping[Path, Path]) -> dict[Path, Path]:
    """Map each video to `output/name`, or to `name-2` and so on where that is another's.

    Claims are made under a lock and before the work, so runs at the same time do not clash.
    """
    register = output / LEDGER_FOLDER / "videos.json"
    with locked(output / CACHE_FOLDER / "folders.lock", output):
        claims = read_register(register) or {}  # Without it, the results say whose each folder is.
        claimed = {video: folder for folder, video in claims.items()}
        folders = {}
        for video, name in names.items():
            place = _place(video, output)
            folder = claimed.get(place) or _free_folder(output, name, video, claims)
            claims[folder], folders[video] = place, output / folder
        write_register(register, claims)
    return folders


def _place(video: Path, output: Path) -> str:
    return os.path.relpath(video.absolute().parent.resolve() / video.name, output.resolve())


def _free_folder(output: Path, name: Path, video: Path, claims: Mapping[str, str]) -> str:
    # Some file systems do not tell upper case from lower.
    owners = {folder.casefold(): place for folder, place in claims.items()}
    stem = name.name.lstrip(".") or "video"
    for number in count(1):
        folder = (name.parent / (stem if number == 1 else f"{stem}-{number}")).as_posix()
        owner = owners.get(folder.casefold())
        taken = owner is not None and (output.resolve() / owner).exists()
        if not taken and folder not in FILES and _is_open_to(output / folder, video):
            break
    return folder


def _is_open_to(folder: Path, video: Path) -> bool:
    """Whether a folder holds no results, or this video's: typed by hand, or from before a move."""
    if folder.is_file() or (folder.exists() and video.exists() and folder.samefile(video)):
        return False
    if not (detections := folder / "detections.parquet").exists():
        return True
    if not is_replaceable(detections):
        return False
    if not (artifact := next(readable([detections, folder / "tracks.parquet"]), None)):
        return True
    with suppress(RmotError):
        source = artifact.source
        if source.path and source.path.exists():
            return source.path.resolve() == video.resolve()
        return source.hash == open_video(video).source.hash
    return False
