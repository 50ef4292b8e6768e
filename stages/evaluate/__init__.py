"""HOTA, CLEAR and identity metrics against a dataset's truth.

To score tables that are in memory, see `stages.datasets.scoring`.
"""

from collections.abc import Sequence
from pathlib import Path

from schemas.artifact import Artifact
from schemas.errors import RmotError
from schemas.job import Job
from schemas.provenance import Source
from stages.common.progress import log, progress
from stages.datasets import Dataset, open_dataset
from stages.datasets.scoring import Result, score_all
from stages.evaluate.cases import Case, cases, classes_to_score
from stages.evaluate.report import Report, Row
from stages.evaluate.runs import find_runs
from stages.evaluate.settings import EvaluateSettings

__all__ = ["EvaluateSettings", "Report", "evaluate", "measure"]

VERSION = 2

Runs = dict[str, Artifact]


def measure(input: Path | Sequence[Path], settings: EvaluateSettings) -> Report:
    """Score artifacts, or folders of runs, and pool their sequences. Nothing is written."""
    return _report(*_open(input, settings), settings)


def evaluate(input: Path | Sequence[Path], output: Path, settings: EvaluateSettings) -> Path:
    """As `measure`, but write the figures, which `Report.read` gives back."""
    dataset, methods = _open(input, settings)
    files = [artifact.path for runs in methods for artifact in runs.values()]
    files += dict.fromkeys(file for name in methods[0] for file in dataset.sequences[name].files)
    source = Source(dataset.name)
    job = Job("evaluate", VERSION, "metrics", output, settings, source=source, files=files)
    if job.is_done():
        return output
    report = _report(dataset, methods, settings)
    return job.write(report.table(), facts={"summary": report.summary})


def _open(input: Path | Sequence[Path], settings: EvaluateSettings) -> tuple[Dataset, list[Runs]]:
    dataset = open_dataset(settings.truth)
    methods = [find_runs([input] if isinstance(input, Path) else input, dataset)]
    if settings.against:
        methods.append(find_runs([settings.against], dataset))
        for name in sorted(methods[0].keys() ^ methods[1].keys()):
            raise RmotError(f"Only one of the two methods has {name}. Give both the same videos.")
    return dataset, methods


def _report(dataset: Dataset, methods: list[Runs], settings: EvaluateSettings) -> Report:
    offered = {() if dataset.referring else dataset.sequences[name].classes for name in methods[0]}
    classes = classes_to_score(min(offered), methods[0].values(), settings.classes)
    if dataset.referring and any(a.kind == "tracks" for runs in methods for a in runs.values()):
        log.info("Tracks have no sentences, so every track is taken to answer every sentence.")
    report, *others = (_score(dataset, runs, classes, settings) for runs in methods)
    for other in others:
        if [row["true_boxes"] for row in report.rows] != [row["true_boxes"] for row in other.rows]:
            raise RmotError("The two methods cover other sentences or frames. Run both alike.")
        report = report.beside(other)
    return Report(
        report.rows, report.summary | {"truth": dataset.name, "partial": settings.partial}
    )


def _score(
    dataset: Dataset, runs: Runs, classes: tuple[str, ...], settings: EvaluateSettings
) -> Report:
    rows: list[Row] = []
    results: list[Result] = []
    for index, (name, artifact) in enumerate(runs.items(), 1):
        own = list(cases(artifact, dataset.sequences[name], classes, settings))
        pairs = ((case.truth, case.tracks) for case in own)
        results += progress(score_all(pairs), f"Scoring {name}, {index} of {len(runs)}", len(own))
        rows += map(_row, own)
    if not rows:
        raise RmotError(f"{dataset.path} has no sentences for these videos. Check the truth.")
    return Report.of(rows, results)


def _row(case: Case) -> Row:
    names = {"sequence": case.sequence, "sentence": case.sentence, "label": case.label}
    return names | {
        "true_boxes": sum(map(len, case.truth())),
        "boxes": sum(map(len, case.tracks())),
    }
