"""Taking sentences, and videos that have gone, out of a folder of runs."""

import shutil
from collections.abc import Sequence
from contextlib import suppress
from pathlib import Path

from schemas.errors import RmotError
from schemas.files import CACHE_FOLDER, locked, written_by_rmot
from schemas.integrity import is_replaceable
from schemas.ledger import LEDGER_FOLDER
from stages.archive.answers import PICTURES, held
from stages.archive.index import check_index, load_answers, update_index
from stages.archive.register import read_register, source_of, write_register


def forget(runs: Path, sentences: Sequence[str] = (), missing: bool = False) -> tuple[int, int]:
    """Gives the number of answers, and of videos, that were removed."""
    if not (folders := [runs / name for name in read_register(runs)]):
        raise RmotError(f"{runs} has no results. Give a folder that `rmot run` wrote.")
    check_index(runs)
    update_index(runs)  # It takes in what no `answers.json` has yet.
    folders = [folder for folder in folders if folder.is_dir()]
    known = {sentence for folder in folders for sentence in load_answers(runs, folder).answers}
    for sentence in (sentence for sentence in sentences if sentence not in known):
        raise RmotError(f'No video was asked "{sentence}". Write it as it is in asked.parquet.')
    forgotten = 0
    for folder in folders if sentences else ():
        with held(folder):
            answers = load_answers(runs, folder)
            forgotten += len(answers.answers.keys() & set(sentences))
            answers.forget(sentences)
            answers.write()
    gone = [folder for folder in folders if missing and _is_missing(folder)]
    with locked(runs / CACHE_FOLDER / "folders.lock", runs):
        for folder in gone:
            _remove(folder)
        write_register(runs, {k: v for k, v in read_register(runs).items() if runs / k not in gone})
    update_index(runs)
    return forgotten, len(gone)


def _is_missing(folder: Path) -> bool:
    source = source_of(folder)
    return bool(source and source.path and not source.path.exists())


def _remove(folder: Path) -> None:
    """Only what rmot wrote. Files of the user's own stay, and so do their folders."""
    for own in filter(Path.is_dir, (folder / PICTURES, folder / "tracks.matches", folder)):
        for file in filter(Path.is_file, own.iterdir()):
            if written_by_rmot(file) or (file.suffix == ".parquet" and is_replaceable(file)):
                file.unlink()
        for hidden in (CACHE_FOLDER, LEDGER_FOLDER):
            shutil.rmtree(own / hidden, ignore_errors=True)
        with suppress(OSError):
            own.rmdir()
