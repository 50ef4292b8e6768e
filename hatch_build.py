"""Copies TrackEval into rmot's wheel, unchanged, in place of depending on it.

Every release of it requires opencv-python, for a metric that rmot does not use. That would
overwrite opencv-python-headless's `cv2` with one that cannot be imported without libGL.
"""

from importlib.metadata import distribution
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any

from hatchling.builders.hooks.plugin.interface import BuildHookInterface

FOLDER = "rmot_bundled"
"""It comes after site-packages in the path, and overwrites no TrackEval that a user has."""


class BundleTrackEval(BuildHookInterface):
    def initialize(self, version: str, build_data: dict[str, Any]) -> None:
        included = build_data["force_include"]
        for file in distribution("trackeval").files or ():
            if file.parts[0] == "trackeval" and file.suffix == ".py":
                included[str(file.locate())] = f"{FOLDER}/{file.as_posix()}"
            elif file.name == "LICENSE":
                included[str(file.locate())] = f"{FOLDER}/trackeval/LICENSE"
        self._scratch = TemporaryDirectory()
        path_file = Path(self._scratch.name, f"{FOLDER}.pth")
        path_file.write_text(f"{FOLDER}\n")
        included[str(path_file)] = path_file.name

    def finalize(self, version: str, build_data: dict[str, Any], artifact_path: str) -> None:
        self._scratch.cleanup()
