"""What a row is written with: its data, rmot's commands, and the scripts of this folder.

No result is reused here. Every command is run every time, and rmot itself leaves an output alone
if its recipe has not changed. A script always starts again.
"""

import json
import os
import shlex
import subprocess
import sys
from collections.abc import Iterable
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from benchmarks.data import locate
from schemas.files import CACHE_FOLDER, locked
from schemas.hashing import hash_value

ROOT = Path(__file__).parents[1]
RMOT = Path(sys.executable).with_name("rmot")
OUTPUT = object()
"""Among a script's arguments, the JSON file that it writes."""

Figures = dict[str, Any]


class Absent(Exception):
    """A row needs this path, and it is not there."""


@dataclass(frozen=True)
class Bench:
    """One row's view of DATA and WORK. In a dry run it prints its commands, and runs none."""

    row: str
    data: Path
    work: Path
    dry_run: bool = False

    def find(self, name: str) -> Path:
        """A file or folder of DATA. If it is absent, the row ends here and keeps its figures."""
        if not (path := locate(self.data, name)).exists():
            raise Absent(path)
        return path

    def rmot(self, *arguments: object, to: str | Path, **environment: str) -> Path:
        """Run a command whose `-o` is `to`, under WORK. Rows that name the same file share it."""
        output = self.work / to
        self._run([RMOT, *arguments, "-o", output], output, **environment)
        return output

    def evaluate(self, artifacts: Iterable[Path], truth: Path, *options: str) -> Figures:
        """The figures of `rmot evaluate --json`."""
        output = self.work / f"{self.row}.parquet"
        command = [RMOT, "evaluate", *artifacts, "--truth", truth, *options, "--json", "-o", output]
        printed = self._run(command, output)
        return {} if self.dry_run else json.loads(printed)

    def python(self, module: str, *arguments: object, **environment: str) -> None:
        """Run `python -m benchmarks.MODULE`."""
        command = [sys.executable, "-m", f"benchmarks.{module}", *arguments]
        print(self._run(command, self.work / self.row, **environment), end="")

    def script(self, module: str, *arguments: object, **environment: str) -> Figures:
        """The same, for a module that writes its figures to OUTPUT."""
        output = self.work / f"{self.row}.json"
        if not self.dry_run:
            output.parent.mkdir(parents=True, exist_ok=True)
            output.unlink(missing_ok=True)
        self.python(module, *(output if a is OUTPUT else a for a in arguments), **environment)
        return {} if self.dry_run else json.loads(output.read_bytes())

    def _run(self, command: list[object], subject: Path, **environment: str) -> str:
        """Give what it prints. Rows that run side by side take turns on one subject."""
        words = list(map(str, command))
        if self.dry_run:
            print(" ", *(f"{k}={v}" for k, v in environment.items()), shlex.join(words))
            return ""
        # The pages are this checkout's, so the code is too, whichever rmot is installed.
        paths = os.pathsep.join(filter(None, [str(ROOT), os.environ.get("PYTHONPATH")]))
        environment = os.environ | environment | {"PYTHONPATH": paths}
        with locked(self.work / CACHE_FOLDER / f"{hash_value(str(subject))[:16]}.lock", subject):
            return subprocess.check_output(words, env=environment, text=True)
