"""Finding the artifacts to score, and the truth for each."""

from collections.abc import Sequence
from pathlib import Path

from schemas.artifact import Artifact, is_ours
from schemas.errors import RmotError
from stages.common.progress import log
from stages.datasets import Dataset

_KINDS = ("tracks", "scores", "calibrated")


def find_runs(paths: Sequence[Path], dataset: Dataset) -> dict[str, Artifact]:
    """One artifact for each video, under the name that the truth has for the video."""
    runs: dict[str, Artifact] = {}
    for path in paths:
        found = _in_folder(path, dataset) if path.is_dir() else [Artifact.open(path, *_KINDS)]
        for artifact in found:
            name = dataset.sequence(artifact.source.sequence).name
            if runs.setdefault(name, artifact) is not artifact:
                raise RmotError(
                    f"{runs[name].path} and {artifact.path} would both be scored as {name}. "
                    "Give one, and the other with --against."
                )
    return dict(sorted(runs.items()))


def _in_folder(folder: Path, dataset: Dataset) -> list[Artifact]:
    """The folder's artifacts of the kind that the truth is for."""
    files = (file.relative_to(folder) for file in sorted(folder.rglob("*.parquet")))
    visible = (folder / file for file in files if not any(part[0] == "." for part in file.parts))
    artifacts = [Artifact.open(file) for file in visible if is_ours(file)]
    kinds = ("scores", "calibrated", "tracks") if dataset.referring else _KINDS
    kind = next((kind for kind in kinds if any(found.kind == kind for found in artifacts)), None)
    if kind is None:
        raise RmotError(f"{folder} has no tracks or scores. Give a folder that `rmot run` wrote.")
    chosen = [artifact for artifact in artifacts if artifact.kind == kind]
    finished = {artifact.source.sequence for artifact in chosen}
    for artifact in artifacts:
        if artifact.kind in ("detections", *_KINDS) and artifact.source.sequence not in finished:
            raise RmotError(
                f"{folder} has no {kind} for {artifact.source.sequence}, only {artifact.kind}. "
                "Finish that run, or name the files to score."
            )
    log.info("Scoring the %s of %d video(s) in %s.", kind, len(chosen), folder)
    return chosen
