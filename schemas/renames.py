"""A note, beside artifacts, of where their video has gone. So a rename rewrites none of them."""

import json
import os
from contextlib import suppress
from dataclasses import replace
from pathlib import Path

from schemas.files import atomic
from schemas.ledger import LEDGER_FOLDER
from schemas.provenance import Source, relative_path

_NOTE = Path(LEDGER_FOLDER, "renamed.json")


def note_rename(folder: Path, source: Source) -> None:
    assert source.path
    note = {"hash": source.hash, "sequence": source.sequence}
    with atomic(folder / _NOTE) as temporary:
        temporary.write_text(json.dumps(note | {"path": relative_path(source.path, folder)}))


def renamed(source: Source, folder: Path) -> Source:
    """The footage of an artifact in `folder`, under the name that it has now."""
    with suppress(OSError, ValueError, KeyError, TypeError):
        if (note := json.loads((folder / _NOTE).read_bytes()))["hash"] == source.hash:
            path = Path(os.path.normpath(folder.resolve() / note["path"]))
            return replace(source, path=path, sequence=note["sequence"])
    return source
