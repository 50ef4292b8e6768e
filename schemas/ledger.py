"""The record of what rmot wrote, in `.rmot-written/`: it tells rmot's files from the user's."""

import json
import os
from contextlib import suppress
from pathlib import Path
from typing import Any

from schemas.fingerprint import Fingerprint, fingerprint, is_blank, is_damaged
from schemas.hashing import hash_file, hash_value
from schemas.user_cache import recall, remember

LEDGER_FOLDER = ".rmot-written"
_FINGERPRINT = "fingerprint"


class Ledger:
    """One file's entry: a recipe under each hash that the file may have, and its `Fingerprint`.

    The user's cache folder has a second copy, which stands in for an entry that is damaged.
    """

    def __init__(self, path: Path, suffix: str = "") -> None:
        self._path = path
        self._entry = path.parent / LEDGER_FOLDER / f"{hash_value(path.name)[:16]}{suffix}"

    def line(self) -> dict[str, str]:
        """The file's hash and the hash of its recipe, if the file is as rmot wrote it."""
        if not (recipes := self._read()):
            return {}
        present = hash_file(self._path)
        return {present: recipes[present]} if present in recipes else {}

    def fingerprint(self) -> Fingerprint | None:
        return self._read().get(_FINGERPRINT)

    def shows_damage(self) -> bool:
        """Whether the file is what rmot wrote, cut short or zeroed."""
        if not self._read() or self.line():
            return False
        original = self.fingerprint()
        return is_blank(self._path) or bool(original and is_damaged(self._path, original))

    def enter(self, content: Path, recipe: str) -> None:
        """Record the file that is about to take the path. Hold the path's lock."""
        # The old file stays listed: a kill before the rename must not disown it.
        recipes = self.line() | {hash_file(content): recipe}
        text = json.dumps(recipes | {_FINGERPRINT: fingerprint(content)}).encode()
        self._entry.parent.mkdir(exist_ok=True)
        draft = self._entry.with_name(f"{self._entry.name}.tmp")
        with draft.open("wb") as file:
            file.write(text)
            file.flush()
            os.fsync(file.fileno())
        draft.replace(self._entry)
        remember(self._key(), text)

    def _read(self) -> dict[str, Any]:
        if not self._entry.exists() or not self._path.is_file():
            return {}
        with suppress(ValueError):
            if isinstance(entry := json.loads(self._entry.read_text("ascii")), dict):
                return entry
        return json.loads(recall(self._key()) or "{}")

    def _key(self) -> str:
        return hash_value(["ledger", str(self._entry.resolve())])
