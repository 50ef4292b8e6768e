"""Giving each video a folder of its own, the same one in every run. A rename is followed."""

import os
from collections.abc import Mapping
from contextlib import suppress
from functools import cached_property
from itertools import count
from pathlib import Path

from schemas.errors import RmotError
from schemas.files import CACHE_FOLDER, locked
from schemas.hashing import hash_file
from schemas.integrity import is_replaceable
from schemas.renames import note_rename
from stages.archive.answers import held
from stages.archive.index import FILES
from stages.archive.register import place_of, read_register, source_of, write_register
from stages.common.media import open_video


def assign_folders(output: Path, names: Mapping[Path, Path]) -> dict[Path, Path]:
    """Map each video to `output/name`, or to `name-2` and so on where that is another's.

    Claims are made under a lock and before the work, so runs at the same time do not clash.
    """
    with locked(output / CACHE_FOLDER / "folders.lock", output):
        claims = _Claims(output)
        folders = {video: output / claims.folder(video, name) for video, name in names.items()}
        write_register(output, claims.places)
    return folders


class _Claims:
    def __init__(self, output: Path) -> None:
        self._output, self.places = output, read_register(output)
        self._folders = {place: folder for folder, place in self.places.items()}
        # Some file systems do not tell upper case from lower.
        self._owners = {folder.casefold(): place for folder, place in self.places.items()}

    def folder(self, video: Path, name: Path) -> str:
        if (place := place_of(video, self._output)) in self._folders:
            return self._folders[place]
        if self._orphans and (former := self._orphans.pop(_content(video), None)):
            folder = self._follow(former, video, name)
        else:
            folder = self._free_folder(name, video)
        self._folders.pop(self.places.get(folder, ""), None)
        self.places[folder] = self._owners[folder.casefold()] = place
        self._folders[place] = folder
        return folder

    @cached_property
    def _orphans(self) -> dict[str | None, str]:
        """By their video's hash, the folders whose video is not where it was."""
        sources = {folder: source_of(self._output / folder) for folder in self.places}
        return {
            source.hash: folder
            for folder, source in sources.items()
            if source and source.hash and source.path and _content(source.path) != source.hash
        }

    def _follow(self, former: str, video: Path, name: Path) -> str:
        """The folder takes the new name too, unless other videos' folders are inside it."""
        self._folders.pop(self.places.pop(former), None)
        del self._owners[former.casefold()]
        folder = former
        if not any(other.startswith(f"{former}/") for other in self.places):
            folder = self._free_folder(name, video, former)
        with held(self._output / former):
            pass  # Windows renames no folder that has an open file.
        if folder != former:
            (self._output / folder).parent.mkdir(parents=True, exist_ok=True)
            (self._output / former).rename(self._output / folder)
        note_rename(self._output / folder, open_video(video).source)
        return folder

    def _free_folder(self, name: Path, video: Path, former: str | None = None) -> str:
        stem = name.name.lstrip(".") or "video"
        for number in count(1):
            folder = (name.parent / (stem if number == 1 else f"{stem}-{number}")).as_posix()
            owner, path = self._owners.get(folder.casefold()), self._output / folder
            if folder in FILES or (owner and (self._output.resolve() / owner).exists()):
                continue
            if former and (folder == former or f"{folder}/".startswith(f"{former}/")):
                return former
            if not path.exists() or (not former and _is_open_to(path, video)):
                break
        return folder


def _content(video: Path) -> str | None:
    with suppress(OSError, RmotError):
        return open_video(video).source.hash if video.is_dir() else hash_file(video)
    return None


def _is_open_to(folder: Path, video: Path) -> bool:
    """Whether a folder holds no results, or this video's: typed by hand, or from before a move."""
    if folder.is_file() or (video.exists() and folder.samefile(video)):
        return False
    if not (detections := folder / "detections.parquet").exists():
        return True
    if not is_replaceable(detections):
        return False
    if not (source := source_of(folder)):
        return True
    if source.path and source.path.exists():
        return os.path.realpath(source.path) == os.path.realpath(video)
    return source.hash == _content(video)
